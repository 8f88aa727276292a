//! The filter that all searches and tables take.

/// Words that must all occur, in any case. Haskell names are full of `$`, `.`, `\` and `*`, so every
/// character stands for itself; only ` | ` between spaces separates alternatives, and a word
/// with `=` before a letter must be the whole name.
#[derive(Debug, Default, PartialEq)]
pub struct Pattern {
    alternatives: Vec<Vec<Word>>,
}

#[derive(Debug, PartialEq)]
enum Word {
    Part(String),
    Whole(String),
}

impl Word {
    fn new(text: &str) -> Self {
        match text.strip_prefix('=') {
            Some(whole) if whole.starts_with(char::is_alphabetic) => Self::Whole(whole.to_lowercase()),
            _ => Self::Part(text.to_lowercase()),
        }
    }

    fn matches(&self, lowercase: &str) -> bool {
        match self {
            Self::Part(part) => lowercase.contains(part),
            // A title may have a line after its name.
            Self::Whole(whole) => match lowercase.strip_prefix(whole) {
                Some(rest) => rest.is_empty() || rest.strip_prefix(':').is_some_and(|line| line.parse::<u32>().is_ok()),
                None => false,
            },
        }
    }
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let words = |alternative: &str| alternative.split_whitespace().map(Word::new).collect::<Vec<_>>();
        let alternatives = text.split(" | ").map(words).filter(|words| !words.is_empty());
        Self {
            alternatives: alternatives.collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.alternatives.is_empty()
    }

    /// The empty pattern matches everything.
    pub fn matches(&self, text: &str) -> bool {
        if self.is_empty() {
            return true;
        }
        let text = text.to_lowercase();
        self.alternatives
            .iter()
            .any(|words| words.iter().all(|word| word.matches(&text)))
    }

    pub fn matches_in(&self, module: &str, name: &str) -> bool {
        self.is_empty() || self.matches(&[module, ".", name].concat())
    }
}
