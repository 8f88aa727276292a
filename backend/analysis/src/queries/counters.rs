//! The table of ticky's counters. Rows are places in [`LinkedCounters::rows`].

use itertools::Itertools;
use thunkscope_formats::Counter;
use thunkscope_ghc_core::Definition;

use super::rows::{Page, RowQuery, Sort};
use crate::links::LinkedCounters;

pub fn table(counters: LinkedCounters, query: &RowQuery) -> Page<usize> {
    let figure: fn(&Counter) -> u64 = match query.sort {
        Some(Sort::Entries) => |counter| counter.entries,
        Some(Sort::Allocd) => |counter| counter.allocd,
        _ => |counter| counter.alloc,
    };
    let pattern = query.pattern();
    let matching = counters
        .rows
        .iter()
        .positions(|row| pattern.matches(&row.name))
        .collect();
    Page::sorted(matching, query.page, |&one, &other| {
        let order = figure(&counters.rows[other]).cmp(&figure(&counters.rows[one]));
        query.direct(order.then(one.cmp(&other)))
    })
}

pub fn in_binding(counters: LinkedCounters<'_>, definition: Definition) -> impl Iterator<Item = usize> {
    counters
        .links
        .iter()
        .positions(move |link| link.binding == Some(definition))
}
