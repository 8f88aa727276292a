//! A comparison as a document.

use itertools::Itertools;
use thunkscope_analysis::compare::{CentreChange, Change, CodeChange, Comparison, NamedChange, SiteChanges, Verdict};
use thunkscope_analysis::format::{bytes, listing, shortened, signed_bytes};
use thunkscope_analysis::{Run, SiteId};

use super::document::{Block, Item, Table, finding_item};

pub fn growth(change: Change) -> String {
    match change.growth() {
        growth if growth.is_infinite() => "new".to_owned(),
        growth if growth.abs() < 0.05 => "0.0%".to_owned(),
        growth => format!("{growth:+.1}%").replace('-', "−"),
    }
}

/// `189 MB to 0 B (−100.0%)`.
fn from_to(change: Change) -> String {
    format!("{} to {} ({})", bytes(change.base), bytes(change.new), growth(change))
}

/// "The `THUNK_0_2` is gone."
pub fn describe_sites(comparison: Comparison, sites: &SiteChanges) -> String {
    let sentence = |run: &Run, sites: &[SiteId], state: &str| {
        let counts = sites
            .iter()
            .map(|&site| run.site_label(site))
            .sorted()
            .dedup_with_count();
        let named = listing(
            counts.map(|(count, label)| {
                if count > 1 {
                    format!("`{label}` ×{count}")
                } else {
                    format!("`{label}`")
                }
            }),
            4,
        );
        (!sites.is_empty()).then(|| format!("The {named} {} {state}.", if sites.len() == 1 { "is" } else { "are" }))
    };
    [
        sentence(comparison.base, &sites.vanished, "gone"),
        sentence(comparison.new, &sites.appeared, "new"),
    ]
    .into_iter()
    .flatten()
    .join(" ")
}

/// A thousandth of the larger total; less is noise, such as the length of the program's path.
pub fn is_notable(change: Change, total: Option<Change>) -> bool {
    change.difference().unsigned_abs() >= total.map_or(0, |total| total.base.max(total.new) / 1000)
}

pub fn of_comparison(comparison: Comparison, verdicts: &[Verdict]) -> Vec<Block> {
    let totals = [("Allocated", comparison.alloc()), ("Peak heap", comparison.peak())];
    let totals = totals
        .into_iter()
        .filter_map(|(name, change)| Some(format!("{name}: {}.", from_to(change?))))
        .join(" ");
    let mut blocks = vec![Block::Paragraph(if totals.is_empty() {
        "The runs have no profile of the same kind.".to_owned()
    } else {
        totals
    })];
    let mut section = |title: &str, block: Block| {
        if !block.is_empty() {
            blocks.extend([Block::Heading(title.to_owned()), block]);
        }
    };
    section("Limits", Block::Items(verdicts.iter().map(verdict).collect()));
    section(
        "New findings",
        Block::Items(
            comparison
                .introduced()
                .into_iter()
                .map(|finding| finding_item(comparison.new, finding))
                .collect(),
        ),
    );
    let fixed = comparison.fixed().into_iter().map(|finding| Item {
        details: vec![finding.summary.clone()],
        ..finding_item(comparison.base, finding)
    });
    section("Fixed findings", Block::Items(fixed.collect()));

    let about = if comparison.is_exact() { "" } else { "about " };
    let centre = |change: CentreChange| {
        let sites =
            Some(describe_sites(comparison, &comparison.sites_of_centre(&change))).filter(|text| !text.is_empty());
        Item {
            text: format!(
                "`{}` in {}: {about}{}",
                change.name,
                change.module,
                from_to(change.alloc)
            ),
            details: sites.into_iter().collect(),
        }
    };
    let centres = comparison
        .centres()
        .into_iter()
        .take(10)
        .filter(|change| is_notable(change.alloc, comparison.alloc()));
    section("Allocation by cost centre", Block::Items(centres.map(centre).collect()));
    let modules = comparison.modules();
    if modules
        .iter()
        .filter(|named| is_notable(named.change, comparison.alloc()))
        .count()
        > 1
    {
        section("Allocation by module", table("module", modules, comparison.alloc()));
    }
    // A change in a heap of a few kilobytes is the timing of its samples.
    for (base, new) in comparison
        .heaps()
        .into_iter()
        .take(2)
        .filter(|(base, new)| base.heap.peak().max(new.heap.peak()) > 1_000_000)
    {
        section(
            &format!("Peak live bytes by {}", base.heap.breakdown.noun()),
            table("band", comparison.bands(base, new), comparison.peak()),
        );
    }
    let families = comparison.families();
    let families = families.iter().filter(|family| !family.sites.is_empty()).take(10);
    let family = |family: &CodeChange| Item {
        text: format!(
            "`{}` in {}: {}",
            family.name,
            family.module,
            describe_sites(comparison, &family.sites)
        ),
        details: Vec::new(),
    };
    section("Sites by definition", Block::Items(families.map(family).collect()));
    blocks
}

fn verdict(verdict: &Verdict) -> Item {
    let outcome = if verdict.exceeded { "Exceeded" } else { "Kept" };
    let text = format!(
        "{outcome}: {}{} may grow by {}%, and went from {}.",
        verdict.limit.noun(),
        verdict
            .workload
            .as_ref()
            .map(|file| format!(" in `{file}`"))
            .unwrap_or_default(),
        verdict.allowed_percent,
        from_to(verdict.change)
    );
    Item {
        text,
        details: verdict
            .blame
            .iter()
            .map(|named| format!("`{}`: {}", shortened(&named.name, 80), from_to(named.change)))
            .collect(),
    }
}

fn table(subject: &'static str, changes: Vec<NamedChange>, total: Option<Change>) -> Block {
    let row = |NamedChange { name, change }| {
        vec![
            bytes(change.base),
            bytes(change.new),
            signed_bytes(change.difference()),
            shortened(&name, 70),
        ]
    };
    let rows = changes
        .into_iter()
        .take(8)
        .filter(|named| is_notable(named.change, total))
        .map(row)
        .collect();
    Block::Table(Table {
        headers: vec!["base", "new", "change", subject],
        figures: 3,
        rows,
    })
}
