//! What all tables share: pages and filters.

use std::cmp::Ordering;

/// One screenful of a table.
#[derive(Debug)]
pub struct Page<T> {
    pub rows: Vec<T>,
    /// Counted from 1.
    pub number: usize,
    pub pages: usize,
    /// How many rows come before these.
    pub skipped: usize,
    pub total: usize,
}

impl<T> Page<T> {
    const SIZE: usize = 50;

    /// Sorts no more than the page needs. `order` must be total, or rows could repeat across pages.
    pub fn sorted(mut rows: Vec<T>, number: usize, order: impl FnMut(&T, &T) -> Ordering) -> Self {
        let total = rows.len();
        let needed = number.max(1).saturating_mul(Self::SIZE);
        sort_first(&mut rows, needed, order);
        rows.truncate(needed);
        Self {
            pages: total.div_ceil(Self::SIZE).max(1),
            total,
            ..Self::of(rows, number)
        }
    }

    /// A number past the end gives the last page.
    pub fn of(rows: Vec<T>, number: usize) -> Self {
        let (total, pages) = (rows.len(), rows.len().div_ceil(Self::SIZE).max(1));
        let number = number.clamp(1, pages);
        let skipped = (number - 1) * Self::SIZE;
        Self {
            rows: rows.into_iter().skip(skipped).take(Self::SIZE).collect(),
            number,
            pages,
            skipped,
            total,
        }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            rows: self.rows.into_iter().map(convert).collect(),
            number: self.number,
            pages: self.pages,
            skipped: self.skipped,
            total: self.total,
        }
    }
}

/// Puts the first `count` in their order, and leaves the rest in any.
pub(super) fn sort_first<T>(items: &mut [T], count: usize, mut order: impl FnMut(&T, &T) -> Ordering) {
    let first = if count < items.len() {
        items.select_nth_unstable_by(count, &mut order).0
    } else {
        items
    };
    first.sort_unstable_by(order);
}

/// Words that must all occur, in any case. Haskell names are full of `$`, `.`, `\` and `*`, so every
/// character stands for itself; only ` | ` between spaces separates alternatives, and a word
/// with `=` before a letter must be the whole name.
#[derive(Debug, Default, PartialEq)]
pub struct Pattern {
    alternatives: Vec<Vec<String>>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let alternatives = text
            .split(" | ")
            .map(|words| words.split_whitespace().map(str::to_lowercase).collect::<Vec<_>>());
        Self {
            alternatives: alternatives.filter(|words| !words.is_empty()).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.alternatives.is_empty()
    }

    /// The empty pattern matches everything.
    pub fn matches(&self, text: &str) -> bool {
        self.is_empty() || {
            let text = text.to_lowercase();
            self.alternatives.iter().any(|words| {
                words.iter().all(|word| {
                    word.strip_prefix('=')
                        .filter(|whole| whole.starts_with(char::is_alphabetic))
                        .map_or_else(|| text.contains(word), |whole| text == whole)
                })
            })
        }
    }

    pub fn matches_in(&self, module: &str, name: &str) -> bool {
        self.is_empty() || self.matches(&[module, ".", name].concat())
    }
}
