//! What sites build.

use std::cmp::Reverse;

use itertools::Itertools;
use thunkscope_ghc_core::{explain, names};
use thunkscope_text::format::{bytes, plural};
use thunkscope_text::{Text, listing, listing_of_code, text};

use crate::links::Charges;
use crate::model::{Build, SiteId};

/// "a thunk for `x`: `THUNK_1_0`, 24 B, capturing `y`".
pub fn describe_site(build: &Build, id: SiteId) -> Text {
    let (module, site) = build.site(id);
    let mut details = vec![Text::code(build.site_label(id))];
    details.extend(build.size_of(id).map(|size| bytes(size).into()));
    details.extend(explain::site_holds(module, site));
    text!(
        "{object}: {details}",
        object = explain::site_builds(module, site),
        details = Text::join(details, ", ")
    )
}

/// "`THUNK` ×2" and "`:`", the most frequent first.
pub fn count_by_label(build: &Build, sites: &[SiteId]) -> Vec<Text> {
    let counts = sites.iter().map(|&site| build.site_label(site)).counts();
    let ranked = counts.iter().sorted_by_key(|&(label, &count)| (Reverse(count), label));
    let word = |(label, &count): (&String, &usize)| match count {
        1 => Text::code(label),
        _ => text!("`{label}` ×{count}", label, count),
    };
    ranked.map(word).collect()
}

/// A sentence or two on what a centre's sites build. `None` if it has no Core.
pub fn describe_charges(build: &Build, charges: &Charges) -> Option<Text> {
    let sites = charges.site_ids().collect_vec();
    let mut description = match sites[..] {
        [] if charges.bindings.is_empty() => return None,
        [] => text!("Its own code allocates nothing."),
        [only] => text!("Builds {site}.", site = describe_site(build, only)),
        [first, second] => text!(
            "Builds {first}. Also {second}.",
            first = describe_site(build, first),
            second = describe_site(build, second),
        ),
        _ => text!(
            "Has {count}, which build {objects}.",
            count = plural(sites.len(), "site"),
            objects = listing(count_by_label(build, &sites), 5),
        ),
    };
    if !charges.calls.is_empty() {
        let calls = listing_of_code(charges.calls.iter().map(|call| names::unqualified(call)), 3);
        description.push_sentence(text!("It also pays for calls of {calls}.", calls));
    }
    Some(description)
}
