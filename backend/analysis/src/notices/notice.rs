use itertools::Itertools;
use serde::Serialize;
use thunkscope_text::{Text, listing_of_code};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Files that seem to belong together do not.
    Mismatch,
    /// A link of the main job cannot be made.
    Missing,
    /// More could be known.
    Optional,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Notice {
    pub severity: Severity,
    pub message: Text,
    pub remedy: Text,
}

impl Severity {
    pub(super) fn notice(self, message: Text, remedy: Text) -> Notice {
        Notice {
            severity: self,
            message,
            remedy,
        }
    }
}

/// The first few. `None` if there are none.
pub(super) fn some_of(names: impl IntoIterator<Item = impl Into<String>>) -> Option<Text> {
    let listed = listing_of_code(names.into_iter().map(Into::<String>::into).unique(), 4);
    (!listed.is_empty()).then_some(listed)
}
