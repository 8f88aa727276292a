//! A report as plain structure, from which each output format is written.

use itertools::Itertools;
use thunkscope_analysis::format::{bytes, count, percent, plural, seconds, share, shortened};
use thunkscope_analysis::queries::{BandQuery, BandSort, CentreQuery, TimeRange};
use thunkscope_analysis::{CentreRef, Counters, Finding, LinkedHeap, LinkedProfile, Run};

use super::chart::Mode;
use crate::export::{self, Format};
use crate::query::Params;
use crate::view::View;

/// In all text, code is marked with backquotes.
pub enum Block {
    Heading(String),
    Paragraph(String),
    Items(Vec<Item>),
    Table(Table),
    /// SVG, which only HTML can show.
    Picture(String),
}

impl Block {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Items(items) if items.is_empty())
            || matches!(self, Self::Table(table) if table.rows.is_empty())
    }
}

/// A line, and what is said under it.
pub struct Item {
    pub text: String,
    pub details: Vec<String>,
}

/// Cells are plain text, with no marks.
pub struct Table {
    pub headers: Vec<&'static str>,
    /// How many columns, from the left, hold figures.
    pub figures: usize,
    pub rows: Vec<Vec<String>>,
}

pub fn of_run(run: &Run) -> Vec<Block> {
    let mut blocks = vec![Block::Paragraph(totals(run))];
    if let Some(flaw) = run.flaw() {
        blocks.push(Block::Paragraph(format!(
            "This run {flaw}. Its figures may cover only part of the work, so it answers no limit and is no baseline."
        )));
    }
    if run.workloads().len() > 1 {
        blocks.extend(workloads(run));
    }
    if !run.findings().is_empty() {
        blocks.extend([
            Block::Heading("Findings".to_owned()),
            Block::Items(
                run.findings()
                    .iter()
                    .map(|finding| finding_item(run, finding))
                    .collect(),
            ),
        ]);
    }
    blocks.extend(run.lead().into_iter().flat_map(|lead| allocators(run, lead)));
    blocks.extend(
        run.heaps
            .iter()
            .filter(|linked| linked.heap.peak() > 0)
            .flat_map(|linked| heap(run, linked)),
    );
    blocks.extend(
        run.counters
            .first()
            .into_iter()
            .filter(|own| !own.rows.is_empty())
            .flat_map(|own| counters(run, own)),
    );
    if run.lead().is_none() && run.counters.is_empty() && run.site_ids().next().is_some() {
        blocks.extend(sites(run));
    }
    let notices: Vec<Item> = run
        .notices()
        .iter()
        .cloned()
        .map(|notice| Item {
            text: notice.message,
            details: vec![notice.remedy],
        })
        .collect();
    if !notices.is_empty() {
        blocks.extend([Block::Heading("To learn more".to_owned()), Block::Items(notices)]);
    }
    blocks.retain(|block| !block.is_empty());
    blocks
}

pub fn finding_item(run: &Run, finding: &Finding) -> Item {
    let source = match finding.centre {
        Some(CentreRef::Known(centre)) => {
            Some(&run.centres[centre].source).filter(|source| !source.is_empty() && !source.starts_with('<'))
        }
        _ => None,
    };
    let text = format!(
        "{}: {}{}",
        finding.kind.title(),
        finding.stake,
        source.map(|source| format!(", at {source}")).unwrap_or_default()
    );
    Item {
        text,
        details: vec![finding.summary.clone(), finding.advice.clone()],
    }
}

/// The flame graph and the heap charts.
pub fn pictures(run: &Run) -> Vec<Block> {
    let mut flame = Vec::new();
    let drawn = export::prepare(
        View {
            run,
            params: &Params::default(),
        },
        Format::FlameSvg,
    )
    .is_ok_and(|write| write(&mut flame).is_ok());
    let heaps = run
        .heaps
        .iter()
        .filter(|linked| linked.heap.peak() > 0)
        .take(6)
        .map(|linked| export::heap_svg(run, linked, &BandQuery::default(), Mode::Stacked));
    let pictures: Vec<Block> = drawn
        .then(|| String::from_utf8_lossy(&flame).into_owned())
        .into_iter()
        .chain(heaps)
        .map(Block::Picture)
        .collect();
    (!pictures.is_empty())
        .then(|| Block::Heading("Charts".to_owned()))
        .into_iter()
        .chain(pictures)
        .collect()
}

fn totals(run: &Run) -> String {
    let allocated = run
        .lead()
        .map(|lead| {
            format!(
                "{} allocated in {}",
                bytes(lead.profile.total_alloc),
                seconds(lead.profile.seconds)
            )
        })
        .or_else(|| Some(format!("{} allocated", bytes(run.runtime_alloc()?))));
    let productivity = run
        .summary()
        .and_then(|summary| summary.productivity())
        .map(|part| format!("{} productivity", percent(part)));
    let peak = run.peak_heap().map(|peak| format!("{} live at the peak", bytes(peak)));
    let modules = run.program.modules.len();
    let sites = (modules > 0).then(|| {
        format!(
            "{} in {}",
            plural(run.site_ids().count(), "allocation site"),
            plural(modules, "module")
        )
    });
    let parts = [allocated, productivity, peak, sites].into_iter().flatten().join("; ");
    if parts.is_empty() {
        format!("{} with no figures on memory.", plural(run.files.len(), "file"))
    } else {
        format!("{parts}.")
    }
}

fn workloads(run: &Run) -> [Block; 2] {
    const SHOWN: usize = 50;
    let rows = run.workloads().iter().take(SHOWN).map(|workload| {
        vec![
            workload.alloc().map(bytes).unwrap_or_default(),
            workload.peak().map(bytes).unwrap_or_default(),
            run.file_name(workload.measurements[0].file).to_owned(),
            workload.invocation.to_string(),
        ]
    });
    let table = Table {
        headers: vec!["allocated", "peak", "file", "command"],
        figures: 2,
        rows: rows.collect(),
    };
    let title = format!(
        "{}; the figures here are of the first",
        plural(run.workloads().len(), "workload")
    );
    [Block::Heading(title), Block::Table(table)]
}

fn allocators(run: &Run, lead: &LinkedProfile) -> Vec<Block> {
    let total = lead.profile.total_alloc;
    let top: Vec<_> = run
        .centre_table(lead, &CentreQuery::default())
        .rows
        .into_iter()
        .take(10)
        .filter(|row| share(row.own.alloc, total) >= 0.001)
        .collect();
    let about = if lead.profile.exact { "" } else { "≈" };
    let rows = top.iter().map(|row| {
        let (centre, per_entry) = (
            &run.centres[row.centre],
            row.bytes_per_entry().map(bytes).unwrap_or_default(),
        );
        vec![
            format!("{about}{}", bytes(row.own.alloc)),
            percent(share(row.own.alloc, total)),
            count(row.own.entries),
            per_entry,
            centre.name.clone(),
            centre.module.clone(),
        ]
    });
    let table = Table {
        headers: vec!["allocated", "share", "entries", "per entry", "cost centre", "module"],
        figures: 4,
        rows: rows.collect(),
    };
    let explained = top.iter().take(5).filter_map(|row| {
        let charges = run.charges(row.centre);
        let account = run
            .account(lead, row.centre, &charges)
            .map(|account| account.describe())
            .filter(|text| !text.is_empty());
        let details = [run.describe_charges(&charges)?].into_iter().chain(account).collect();
        Some(Item {
            text: format!("`{}`", run.centres[row.centre].name),
            details,
        })
    });
    vec![
        Block::Heading("Top allocators".to_owned()),
        Block::Table(table),
        Block::Items(explained.collect()),
    ]
}

fn counters(run: &Run, counters: &Counters) -> [Block; 2] {
    let rows = counters
        .rows
        .iter()
        .zip(run.counter_links(counters))
        .take(10)
        .map(|(row, link)| {
            let binding = link.binding.map(|binding| run.bare_name(binding)).unwrap_or_default();
            vec![
                bytes(row.alloc),
                count(row.entries),
                shortened(&row.name, 70),
                binding.to_owned(),
            ]
        });
    let headers = vec!["allocated", "entries", "counter", "binding"];
    [
        Block::Heading("Ticky counters".to_owned()),
        Block::Table(Table {
            headers,
            figures: 2,
            rows: rows.collect(),
        }),
    ]
}

fn heap(run: &Run, linked: &LinkedHeap) -> Vec<Block> {
    let (heap, figures) = (&linked.heap, linked.figures(TimeRange::default()));
    let largest = run
        .band_table(
            linked,
            &figures,
            &BandQuery {
                sort: BandSort::Peak,
                ..BandQuery::default()
            },
        )
        .rows;
    let rows = largest
        .into_iter()
        .take(5)
        .filter(|&band| share(figures[band].peak, heap.peak()) >= 0.01)
        .map(|band| {
            let centres = run
                .band_links(linked, band)
                .centres
                .iter()
                .take(3)
                .map(|centre| run.centre_name(centre))
                .join(", ");
            vec![
                bytes(figures[band].peak),
                shortened(&run.band_label(linked, band), 70),
                centres,
            ]
        });
    let title = format!(
        "Live heap by {} (`{}`, peak {})",
        heap.breakdown.noun(),
        run.file_name(linked.file),
        bytes(heap.peak())
    );
    vec![
        Block::Heading(title),
        Block::Table(Table {
            headers: vec!["peak", "band", "likely cost centres"],
            figures: 1,
            rows: rows.collect(),
        }),
    ]
}

/// For Core without a profile, where nothing ranks the sites.
fn sites(run: &Run) -> Vec<Block> {
    let rows = run
        .binding_table(None, "", 1)
        .rows
        .into_iter()
        .filter(|row| row.sites > 0)
        .take(10)
        .map(|row| {
            let sites = run.program[row.definition.module]
                .sites_of(row.definition.binding)
                .take(5);
            let details = sites
                .map(|site| run.describe_site(run.site_id(row.definition.module, site)))
                .collect();
            Item {
                text: format!("`{}`: {}", run.bare_name(row.definition), plural(row.sites, "site")),
                details,
            }
        });
    vec![
        Block::Heading("Bindings with the most sites".to_owned()),
        Block::Items(rows.collect()),
    ]
}
