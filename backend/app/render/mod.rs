//! Turns answers into text and SVG, for the terminal, exports and pages alike.

pub mod chart;
pub mod colour;
pub mod document;
pub mod haskell;
pub mod terminal;
