//! The JSON API.

pub mod files;
mod multipart;
pub mod openapi;
pub mod runs;
mod streaming;
pub mod upload;
