//! The parameters of a view, whether they came in an address or as flags.

use std::fmt::Display;

use serde::de::DeserializeOwned;

#[derive(Debug, Clone, Default)]
pub struct Params(Vec<(String, String)>);

impl Params {
    /// An empty field of a form means the default, so it is dropped.
    pub fn parse(query: &str) -> Self {
        let pairs: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
        Self(pairs.into_iter().filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == key).map(|(_, value)| &**value)
    }

    /// An empty value removes the key.
    pub fn set(&mut self, key: &str, value: impl Display) {
        let value = value.to_string();
        self.0.retain(|(known, _)| known != key);
        self.0.extend((!value.is_empty()).then(|| (key.to_owned(), value)));
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    /// Reads the parameters that `T` knows, and ignores the rest.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, serde_urlencoded::de::Error> {
        serde_urlencoded::from_str(&serde_urlencoded::to_string(&self.0).unwrap_or_default())
    }
}
