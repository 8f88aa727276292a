//! What a run lacks, or has that does not fit, with the flags that would put it right.

mod dumps;
mod notice;
mod outputs;

pub use self::notice::{Notice, Severity};
use crate::links::Links;

/// The most serious first.
pub(crate) fn gather(links: &Links) -> Vec<Notice> {
    let mut notices = outputs::notices(links);
    notices.extend(dumps::notices(links));
    notices.sort_by_key(|notice| notice.severity);
    notices
}
