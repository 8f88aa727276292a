//! Text for people: words, with pieces of code among them.
//!
//! Backquotes mark code only in the literals that are written here in the source. What is filled in
//! is never looked at, so a user's `` `div` `` stays as it is in every format.
//!
//! ```
//! use thunkscope_text::{Span, text};
//!
//! let name = "a `div` b";
//! let sentence = text!("`{name}` runs {times} times.", name, times = 3_usize);
//! assert_eq!(sentence.spans(), [Span::Code(name.into()), Span::Words(" runs 3 times.".into())]);
//! ```

pub mod format;
mod template;
mod text;

pub use template::ToText;
pub use text::{Span, Text, listing, listing_of_code};
