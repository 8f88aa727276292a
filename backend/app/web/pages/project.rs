//! One project: its runs, and their figures over time.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::Redirect;
use itertools::Itertools;
use serde::Deserialize;
use thunkscope_analysis::queries::Page as Rows;
use thunkscope_text::text;

use super::Page;
use crate::render::changes::growth;
use crate::store::{ListedRun, ProjectName, Role, RunFilter, RunRecord, Store, Summary};
use crate::web::request::{App, Reply, Url, Urls, Visitor, WebError};
use crate::web::views::{Cell, Column, Filter, Frame, Link, Measure, Prose, Step, Table, Trend, Uploader};

#[derive(Template)]
#[template(path = "pages/project.html")]
struct ProjectPage<'a> {
    name: &'a str,
    filters: [Filter; 3],
    centre: Filter,
    centres: Vec<String>,
    trends: Vec<Trend>,
    runs: Table,
    uploader: Option<Uploader>,
    /// For an administrator.
    main_branch: Option<String>,
}

pub async fn show(State(app): State<App>, visitor: Visitor, Path(name): Path<String>, here: Url) -> Page {
    let project = ProjectName::new(&name).map_err(|_| WebError::not_found("There is no such project."))?;
    let (store, urls, filter) = (&app.library.store, &app.urls, here.read::<RunFilter>()?);
    let number = here.page_number("page");
    let (runs, total) = store.runs(&project, &filter, number).await?;
    let bases = store
        .baselines(&runs.iter().map(|run| &run.record).collect_vec(), &filter.centre)
        .await?;
    let steps = runs
        .iter()
        .zip(&bases)
        .rev()
        .map(|(run, base)| Step {
            run,
            base: base.as_ref(),
        })
        .collect_vec();

    let centre_title = format!("Allocated by {}", filter.centre.trim());
    let measures = [
        ("Allocated", Measure::Alloc),
        ("Peak heap", Measure::Peak),
        (&centre_title, Measure::Centre),
    ];
    let measures = measures
        .into_iter()
        .take(if filter.centre.trim().is_empty() { 2 } else { 3 });
    let rows = Rows {
        rows: steps.iter().rev().map(|step| row(urls, &here, step)).collect(),
        number,
        pages: total.div_ceil(Store::RUNS_PER_PAGE),
        skipped: (number - 1) * Store::RUNS_PER_PAGE,
        total,
    };
    let columns = vec![
        Column::text("Run"),
        Column::text("Branch"),
        Column::text("Commit"),
        Column::text("Labels"),
        Column::wide("In short"),
        Column::figure("Allocated"),
        Column::figure("Change"),
        Column::figure("Peak heap"),
        Column::figure("Change"),
        Column::text("Uploaded"),
    ];
    let when_empty = if here.pairs().is_empty() {
        "This project has no runs yet."
    } else {
        "No run matches."
    };
    let page = ProjectPage {
        name: &name,
        filters: [("search", "Title or commit"), ("branch", "Branch"), ("label", "Label")]
            .map(|(key, label)| Filter::new(&here, key, label)),
        centre: Filter::new(&here, "centre", "Plot a cost centre: Module.name").suggesting("centres"),
        centres: match runs.iter().find(|run| run.counting >= Some(Summary::BY_PROFILE)) {
            Some(latest) => store.costliest_centres(&latest.record.id).await?,
            None => Vec::new(),
        },
        trends: measures
            .filter_map(|(title, measure)| Trend::new(urls, title, &steps, measure))
            .collect(),
        runs: Table::paged("Runs", columns, rows, &here, "page")
            .without_empty_columns()
            .or_else(when_empty),
        uploader: visitor.is(Role::Uploader).then(|| Uploader::for_project(urls, &name)),
        main_branch: if visitor.is(Role::Administrator) {
            Some(store.main_branch(&name).await?)
        } else {
            None
        },
    };
    Frame {
        crumbs: vec![Link::new(&name, urls.project(&name))],
        ..Frame::new(urls, &visitor, &name)
    }
    .page(&page)
}

fn row(urls: &Urls, here: &Url, step: &Step) -> Vec<Cell> {
    let record = &step.run.record;
    let RunRecord { branch, title, .. } = record;
    let only = |key, value: &str| Link::new(value, here.without(&["page"]).with(key, value));
    let bytes = |measure: Measure| measure.of(step.run).map_or(Cell::Empty, Cell::bytes);
    let change = |measure| {
        step.change(measure).map_or(Cell::Empty, |change| {
            Cell::Step(step.has_regressed(measure), Link::new(&growth(change), step.url(urls)))
        })
    };
    let labels = record.labels().map(|label| only("label", label)).collect_vec();
    vec![
        Cell::Name(Link::new(title, urls.run(&record.id))),
        if branch.is_empty() {
            Cell::Empty
        } else {
            Cell::Quiet(only("branch", branch))
        },
        if record.commit_id.is_empty() {
            Cell::Empty
        } else {
            Cell::Muted(record.short_commit().to_owned())
        },
        Cell::names(labels.into_iter(), 3),
        in_short(step.run),
        bytes(Measure::Alloc),
        change(Measure::Alloc),
        bytes(Measure::Peak),
        change(Measure::Peak),
        Cell::time(record.created_micros),
    ]
}

fn in_short(run: &ListedRun) -> Cell {
    let marks = [
        (run.record.is_pinned(), "Pinned. "),
        (run.record.is_pull_request(), "Pull request. "),
    ];
    let marks = marks
        .iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, mark)| mark)
        .join("");
    match (&run.failure, &run.flaw) {
        (Some(failure), _) => Cell::Warning(Prose::new(format!("{marks}Cannot be shown: {failure}.")), Vec::new()),
        (None, Some(flaw)) => Cell::Warning(Prose::new(format!("{marks}{flaw}")), Vec::new()),
        (None, None) => Cell::prose(text!("{marks}{headline}", marks, headline = run.headline())),
    }
}

#[derive(Deserialize)]
pub struct Settings {
    main_branch: String,
}

pub async fn set_main_branch(
    State(app): State<App>,
    Path(name): Path<String>,
    Form(settings): Form<Settings>,
) -> Reply<Redirect> {
    app.library
        .store
        .set_main_branch(&ProjectName::new(&name)?, &settings.main_branch)
        .await?;
    Ok(Redirect::to(&app.urls.project(&name)))
}
