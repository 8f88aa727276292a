//! How a centre's measured bytes square with its Core.

use thunkscope_formats::Cost;
use thunkscope_ghc_core::inspect::ByteRange;
use thunkscope_text::format::{bytes, count, grouped};

use crate::model::Certainty;
use crate::queries::accounts::{Objects, Reconciliation};

/// It follows what [`describe_charges`](super::describe_charges) says. `None` if there is nothing to add.
pub fn describe_reconciliation(account: &Reconciliation) -> Option<String> {
    let sentences = [how_many(account), for_each_entry(account), the_rest(account)];
    sentences
        .into_iter()
        .flatten()
        .reduce(|first, next| format!("{first} {next}"))
}

fn how_many(account: &Reconciliation) -> Option<String> {
    if let Some(counted) = account.counted {
        return Some(format!("Ticky counted {} of them.", grouped(counted)));
    }
    let Objects { count: objects, size } = account.objects?;
    let alloc = account.measured.alloc;
    Some(if objects * size == alloc {
        format!("Exactly {} of them make up all {}.", grouped(objects), bytes(alloc))
    } else {
        format!("About {} of them account for all {}.", count(objects), bytes(alloc))
    })
}

fn for_each_entry(account: &Reconciliation) -> Option<String> {
    let Cost { alloc, entries, .. } = account.measured;
    let ByteRange { least, most } = account.per_entry;
    if entries == 0 || most == Some(0) {
        return None;
    }
    let range = match most {
        Some(most) if most == least => format!("{} on every path", bytes(most)),
        Some(most) => format!(
            "{} on the cheapest path and {} on the costliest",
            bytes(least),
            bytes(most)
        ),
        None if least > 0 => format!("{} or more, as some can run many times for one entry", bytes(least)),
        None => "any amount, as some can run many times for one entry".to_owned(),
    };
    let about = if account.scale.certainty == Certainty::Measured {
        ""
    } else {
        "about "
    };
    let measured = bytes((alloc as f64 / entries as f64).round() as u64);
    Some(format!(
        "GHC measured {about}{measured} for each entry; the sites allocate {range}."
    ))
}

fn the_rest(account: &Reconciliation) -> Option<String> {
    let alloc = account.measured.alloc;
    let rest = account.unexplained()?;
    if rest <= alloc / 100 + account.scale.resolution {
        return None;
    }
    let rest_shown = bytes(rest);
    if account.contradicts_core() {
        return Some(format!(
            "This Core cannot have allocated {rest_shown} of that, so it seems to be of another build."
        ));
    }
    let amount = if rest == alloc {
        "All"
    } else if account.per_entry.most == Some(account.per_entry.least) {
        "The other"
    } else {
        "At least"
    };
    Some(if account.is_open {
        format!("{amount} {rest_shown} must come from the functions that it calls.")
    } else {
        format!("{amount} {rest_shown} is not explained by this Core.")
    })
}
