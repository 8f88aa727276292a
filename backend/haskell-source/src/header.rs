//! Reads the top of a file: its pragmas and its module's name.
//!
//! This does without the grammar, so it is quick and also serves files that are too large to parse.

use std::collections::HashMap;

use crate::lines::{Dialect, lines};

/// The name of the module, which is `Main` if the file gives none. Reads no further than the name.
pub fn module_name(text: &str, dialect: Dialect) -> &str {
    read(text, dialect, |_| {})
}

/// Language extensions, each with whether it is turned on.
#[derive(Debug, Default)]
pub(crate) struct Extensions(HashMap<Box<str>, bool>);

impl Extensions {
    pub fn read(text: &str, dialect: Dialect) -> Self {
        let mut extensions = Self::default();
        read(text, dialect, |pragma| extensions.apply_pragma(pragma));
        extensions
    }

    pub fn get(&self, name: &str) -> Option<bool> {
        self.0.get(name).copied()
    }

    fn apply_pragma(&mut self, pragma: &str) {
        let mut words = pragma
            .lines()
            .map(|line| line.split_once("-- ").map_or(line, |(code, _)| code))
            .flat_map(|line| line.split([' ', '\t', ',', '#']))
            .filter(|word| !word.is_empty());
        let keyword = words.next().unwrap_or_default().to_ascii_uppercase();
        for word in words {
            match (keyword.as_str(), word.strip_prefix("-X")) {
                ("LANGUAGE", _) => self.set(word),
                ("OPTIONS_GHC" | "OPTIONS", Some(name)) => self.set(name),
                _ => {}
            }
        }
    }

    fn set(&mut self, word: &str) {
        match word.strip_prefix("No") {
            // `NondecreasingIndentation` negates nothing.
            Some(name) if name.starts_with(char::is_uppercase) => self.0.insert(name.into(), false),
            _ => self.0.insert(word.into(), true),
        };
        if word == "Strict" {
            self.0.insert("StrictData".into(), true);
        }
    }
}

/// Returns the module's name, and reports the inside of each pragma before it.
fn read(text: &str, dialect: Dialect, mut on_pragma: impl FnMut(&str)) -> &str {
    let mut comment = BlockComment::default();
    let mut has_keyword = false;
    for mut rest in lines(text, dialect).filter_map(|line| line.code()) {
        loop {
            rest = rest.trim_start();
            if comment.depth > 0 || rest.starts_with("{-") {
                let Some(after) = comment.skip(rest, &mut on_pragma) else {
                    break;
                };
                rest = after;
                continue;
            }
            if rest.is_empty() || rest.starts_with("--") {
                break;
            }
            let after = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "._'".contains(c));
            let word = &rest[..rest.len() - after.len()];
            if has_keyword && word.starts_with(char::is_uppercase) {
                return word;
            }
            if has_keyword || word != "module" {
                return "Main";
            }
            has_keyword = true;
            rest = after;
        }
    }
    "Main"
}

/// A block comment or pragma, which may nest and span lines.
#[derive(Default)]
struct BlockComment {
    depth: usize,
    /// The text so far, less any nested comments, if this is a pragma.
    pragma: Option<String>,
}

impl BlockComment {
    /// Returns what follows the comment, or `None` if it goes on in the next line.
    fn skip<'a>(&mut self, line: &'a str, on_pragma: &mut impl FnMut(&str)) -> Option<&'a str> {
        if self.depth == 0 && line.starts_with("{-#") {
            self.pragma = Some(String::new());
        }
        let mut rest = line;
        while let Some(character) = rest.chars().next() {
            if let Some(after) = rest.strip_prefix("{-") {
                self.depth += 1;
                rest = after;
            } else if let Some(after) = rest.strip_prefix("-}") {
                self.depth -= 1;
                rest = after;
            } else {
                self.keep(character);
                rest = &rest[character.len_utf8()..];
            }
            if self.depth == 0 {
                if let Some(pragma) = self.pragma.take() {
                    on_pragma(&pragma);
                }
                return Some(rest);
            }
        }
        self.keep('\n');
        None
    }

    fn keep(&mut self, character: char) {
        if self.depth == 1
            && let Some(pragma) = &mut self.pragma
        {
            pragma.push(character);
        }
    }
}
