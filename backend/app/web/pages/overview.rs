//! A run at a glance.

use std::collections::HashMap;

use askama::Template;
use axum::extract::State;
use itertools::Itertools;
use thunkscope_analysis::format::{self, plural};
use thunkscope_analysis::queries::{BandQuery, CentreQuery, Page as Rows, TimeRange};
use thunkscope_analysis::{Counting, FileId, LinkedProfile, Severity};

use super::Page;
use crate::intake::Remark;
use crate::store::{Role, StoredFile};
use crate::web::App;
use crate::web::context::{RunView, Section};
use crate::web::files::may_remove;
use crate::web::urls::escaped;
use crate::web::views::{Cell, Column, FindingView, HeapChart, Link, Prose, Stat, Tab, Table, Uploader};

#[derive(Template)]
#[template(path = "pages/overview.html")]
struct Overview<'a> {
    view: &'a RunView,
    command: &'a str,
    flaw: Option<String>,
    stats: Vec<Stat>,
    findings: Vec<FindingView>,
    is_diagnosable: bool,
    profiles: Vec<Tab>,
    allocators: Option<Table>,
    counters: Option<Table>,
    runtime: Option<(Vec<Stat>, Option<Prose>)>,
    heaps: Vec<Tab>,
    chart: Option<(HeapChart, String)>,
    notices: Vec<(&'static str, Prose, Prose)>,
    files: Table,
    uploader: Option<Uploader>,
}

pub async fn show(State(app): State<App>, view: RunView) -> Page {
    let store = &app.library.store;
    let (files, remarks) = (
        store.files(&view.record.id).await?,
        store.remarks(&view.record.id).await?,
    );
    view.compute(move |view| render(view, &files, remarks)).await
}

fn render(view: &RunView, stored: &[StoredFile], remarks: Vec<Remark>) -> Page {
    let (run, profile) = (&*view.run, view.profile().filter(|linked| linked.profile.has_alloc()));
    let heap = view.heap()?.filter(|linked| linked.heap.peak() > 0);
    let chart = heap.map(|linked| {
        let series = run.heap_series(linked, &linked.figures(TimeRange::default()), &BandQuery::default());
        (
            HeapChart::linked(view, linked, &series, HeapChart::WIDE),
            view.heap_url(linked).to_string(),
        )
    });
    let notices = run.notices().iter().take(20).cloned().map(|notice| {
        let class = match notice.severity {
            Severity::Mismatch => "mismatch",
            Severity::Missing => "missing",
            Severity::Optional => "optional",
        };
        (class, Prose(notice.message), Prose(notice.remedy))
    });
    let command = profile
        .map(|linked| &*linked.profile.command)
        .or(heap.map(|linked| &*linked.heap.command))
        .unwrap_or_default();
    let page = Overview {
        view,
        command: &command[..command.floor_char_boundary(300)],
        flaw: run.flaw().map(|flaw| flaw.to_string()),
        stats: stats(view),
        findings: run
            .findings()
            .iter()
            .map(|finding| FindingView::new(view, finding))
            .collect(),
        is_diagnosable: run.peak_heap().is_some() || profile.is_some() && !run.program.modules.is_empty(),
        profiles: super::centres::profile_tabs(view),
        allocators: profile.map(|profile| allocators(view, profile)),
        counters: run
            .counters
            .first()
            .filter(|_| profile.is_none())
            .map(|counters| super::counters::table(view, counters, 0..counters.rows.len().min(8))),
        runtime: run
            .summary()
            .map(|summary| (super::runtime::stats(summary), super::runtime::explain_totals(run))),
        heaps: super::heap::heap_tabs(view, &view.here, heap),
        chart,
        notices: notices.collect(),
        files: files(view, stored, remarks),
        uploader: view
            .visitor
            .is(Role::Uploader)
            .then(|| Uploader::for_run(&view.urls, &view.record.id)),
    };
    view.page(Section::Overview, "Overview", &page)
}

fn stats(view: &RunView) -> Vec<Stat> {
    let (run, mut stats) = (&view.run, Vec::new());
    let profile = view.profile().filter(|linked| linked.profile.has_alloc());
    let is_runtimes = run
        .counted_alloc()
        .is_some_and(|(counting, _)| counting == Counting::Runtime);
    if let Some(LinkedProfile { profile, .. }) = profile
        && (!is_runtimes || view.here.get("profile").is_some())
    {
        stats.push(Stat::bytes(profile.total_alloc, true, "allocated"));
        stats.push(Stat::new(format::seconds(profile.seconds), "running"));
    } else {
        stats.extend(run.total_alloc().map(|bytes| Stat::bytes(bytes, true, "allocated")));
    }
    stats.extend(run.peak_heap().map(|peak| Stat::bytes(peak, true, "live at the peak")));
    stats.extend(
        view.profile()
            .map(|linked| Stat::count(linked.centres.len() as u64, "cost centres")),
    );
    if !run.program.modules.is_empty() {
        stats.push(Stat::count(
            run.site_ids().count() as u64,
            &format!("sites in {}", plural(run.program.modules.len(), "module")),
        ));
    }
    stats
}

fn allocators(view: &RunView, linked: &LinkedProfile) -> Table {
    let (run, total) = (&view.run, linked.profile.total_alloc);
    let top = run
        .centre_table(linked, &CentreQuery::default())
        .rows
        .into_iter()
        .take(8);
    let rows = top
        .enumerate()
        .filter(|(rank, row)| *rank == 0 || format::share(row.own.alloc, total) >= 0.001)
        .map(|(_, row)| {
            vec![
                Cell::Name(view.centre_link(row.centre)),
                Cell::Muted(run.centres[row.centre].module.clone()),
                Cell::allocated(row.own.alloc, &linked.profile),
                Cell::share(row.own.alloc, total),
                run.describe_charges(&run.charges(row.centre))
                    .map_or(Cell::Empty, Cell::prose),
            ]
        });
    let rows: Vec<_> = rows.collect();
    let explained = if rows.iter().all(|row| matches!(row[4], Cell::Empty)) {
        ""
    } else {
        "What it builds"
    };
    Table::new(
        "Top allocators",
        vec![
            Column::text("Cost centre"),
            Column::text("Module"),
            Column::figure("Allocated"),
            Column::figure("Share"),
            Column::wide(explained),
        ],
        rows,
    )
}

/// Files with something wrong come first, and sources last.
fn files(view: &RunView, stored: &[StoredFile], remarks: Vec<Remark>) -> Table {
    let run = &view.run;
    let stored: HashMap<&str, &StoredFile> = stored.iter().map(|file| (&*file.path, file)).collect();
    let ids = run
        .files
        .indices()
        .sorted_by_key(|&id| (run.files[id].problems.is_empty(), run.files[id].format as u8));
    let entries: Vec<Result<FileId, Remark>> = remarks.into_iter().map(Err).chain(ids.map(Ok)).collect();
    let rows = Rows::of(entries, view.here.page_number("page")).map(|entry| match entry {
        Err(Remark { path, remark }) => {
            vec![
                Cell::Name(Link::plain(&path)),
                Cell::Warning(Prose(remark), Vec::new()),
                Cell::Empty,
                Cell::Empty,
            ]
        }
        Ok(id) => {
            let file = &run.files[id];
            let download = view
                .urls
                .api(format_args!("runs/{}/files/{}", view.record.id, escaped(&file.name)));
            let line = |problem: &thunkscope_formats::Problem| match problem.place().replacen(':', "Line ", 1).trim() {
                "" => Prose(problem.message.clone()),
                place => Prose(format!("{place}: {}", problem.message)),
            };
            let problems: Vec<Prose> = file.problems.iter().take(20).map(line).collect();
            let role = Prose(run.describe_file(id));
            let role = if problems.is_empty() {
                Cell::Prose(role, problems)
            } else {
                Cell::Warning(role, problems)
            };
            let own = stored.get(&*file.name);
            let is_removable = stored.len() > 1
                && view.visitor.is(Role::Uploader)
                && own.is_some_and(|own| may_remove(&view.visitor, &view.record, own));
            let removal = Cell::Remove {
                name: file.name.clone(),
                address: download.clone(),
                question: format!(
                    "Remove {} from this run? The figures that came from it go with it.",
                    file.name
                ),
                then: view.url("").to_string(),
            };
            vec![
                Cell::Path(Link::new(&file.name, download)),
                role,
                own.map_or(Cell::Empty, |own| Cell::bytes(own.bytes as u64)),
                if is_removable { removal } else { Cell::Empty },
            ]
        }
    });
    Table::paged(
        "Files",
        vec![
            Column::text("File"),
            Column::wide("Taken to be"),
            Column::figure("Size"),
            Column::text(""),
        ],
        rows,
        &view.here,
        "page",
    )
}
