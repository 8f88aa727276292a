//! What all tables share: a filter, an order, and pages.

use std::cmp::Ordering;

use serde::Deserialize;

use super::pattern::Pattern;

#[derive(Debug, Clone, Default, Deserialize, clap::Args)]
#[serde(default)]
pub struct RowQuery {
    /// Keep only matching bands or rows
    #[arg(long, value_name = "PATTERN", default_value_t, hide_default_value = true)]
    pub filter: String,
    /// The column that rows are sorted by
    #[arg(long, value_enum, value_name = "COLUMN")]
    pub sort: Option<Sort>,
    /// Put the smallest figures first, or names from Z to A
    #[arg(long)]
    pub reverse: bool,
    #[arg(skip)]
    pub page: usize,
}

/// A table that lacks the column keeps its usual order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Sort {
    Alloc,
    Inherited,
    Time,
    Entries,
    PerEntry,
    Live,
    Name,
    Module,
    Area,
    Peak,
    Growth,
    Label,
    Allocd,
}

impl RowQuery {
    pub fn sorted_by(sort: Sort) -> Self {
        Self {
            sort: Some(sort),
            ..Self::default()
        }
    }

    pub(super) fn pattern(&self) -> Pattern {
        Pattern::new(&self.filter)
    }

    pub(super) fn direct(&self, order: Ordering) -> Ordering {
        if self.reverse { order.reverse() } else { order }
    }
}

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
        let needed = number.max(1).saturating_mul(Self::SIZE);
        sort_first(&mut rows, needed, order);
        Self::of(rows, number)
    }

    /// A number past the end gives the last page.
    pub fn of(rows: Vec<T>, number: usize) -> Self {
        let total = rows.len();
        let pages = total.div_ceil(Self::SIZE).max(1);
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
    if count < items.len() {
        items.select_nth_unstable_by(count, &mut order);
        items[..count].sort_unstable_by(order);
    } else {
        items.sort_unstable_by(order);
    }
}
