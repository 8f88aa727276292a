//! The names that a run's files go by.

use std::collections::{HashMap, HashSet};

/// A path as a sender gave it, made relative, with forward slashes and nothing unprintable.
pub fn relative_path(path: &str) -> String {
    let printable = path[..path.floor_char_boundary(1000)].replace(char::is_control, "");
    let parts: Vec<&str> = printable
        .split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "." | ".."))
        .collect();
    if parts.is_empty() {
        "unnamed".to_owned()
    } else {
        parts.join("/")
    }
}

/// Keeps the files of one run apart.
#[derive(Default)]
pub struct FileNames {
    /// The hash of each.
    taken: HashMap<String, String>,
    /// The number that each contested path was last given.
    numbers: HashMap<String, usize>,
    /// The path that was asked for and the hash, of each file that got a number.
    numbered: HashSet<(String, String)>,
}

impl FileNames {
    /// `path`, with a number if another file has that. `None` if the run has this very file already.
    pub fn claim(&mut self, path: &str, hash: &str) -> Option<String> {
        let mut name = path.to_owned();
        if self.taken.contains_key(path) && !self.numbered.insert((path.to_owned(), hash.to_owned())) {
            return None;
        }
        while let Some(holder) = self.taken.get(&name) {
            if holder == hash {
                return None;
            }
            let number = self.numbers.entry(path.to_owned()).or_insert(1);
            *number += 1;
            name = numbered(path, *number);
        }
        self.taken.insert(name.clone(), hash.to_owned());
        Some(name)
    }
}

/// `a/Main-2.p.dump-simpl`: the number goes before the extensions, which carry meaning.
fn numbered(path: &str, number: usize) -> String {
    let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
    let stem_end = path[name_start..].find('.').map_or(path.len(), |dot| name_start + dot);
    let (stem, extensions) = path.split_at(stem_end);
    format!("{stem}-{number}{extensions}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_get_numbers_and_repeats_get_nothing() {
        let mut names = FileNames::default();
        let claimed = ["x", "y", "x", "z", "y"].map(|hash| names.claim("a/M.p.dump-simpl", hash));
        let expected = [
            Some("a/M.p.dump-simpl"),
            Some("a/M-2.p.dump-simpl"),
            None,
            Some("a/M-3.p.dump-simpl"),
            None,
        ];
        assert_eq!(claimed.each_ref().map(Option::as_deref), expected);
    }
}
