//! The list of projects, and one project's runs.

use askama::Template;
use axum::extract::{Path, State};
use thunkscope_analysis::queries::Page as Rows;

use super::Page;
use crate::store::{ListedRun, ProjectName};
use crate::web::App;
use crate::web::error::WebError;
use crate::web::urls::{Url, Urls};
use crate::web::views::{Cell, Column, Frame, Link, Table, Uploader};

#[derive(Template)]
#[template(path = "pages/projects.html")]
struct Projects {
    projects: Table,
    uploader: Uploader,
    guide: String,
}

pub async fn list(State(app): State<App>) -> Page {
    let projects = app.library.store.projects().await?;
    let latest = projects.iter().map(|project| &*project.name).find(|&name| name != crate::demo::PROJECT);
    let uploader = Uploader::choosing_project(&app.urls, latest.unwrap_or("my-program"));
    let rows = projects.iter().map(|project| {
        vec![
            Cell::Name(Link::new(&project.name, app.urls.project(&project.name))),
            Cell::count(project.runs as u64),
            Cell::time(project.latest_micros),
        ]
    });
    let projects =
        Table::new("Projects", vec![Column::wide("Project"), Column::figure("Runs"), Column::text("Latest run")], rows);
    Frame::new(&app.urls, "Projects").page(&Projects { projects, uploader, guide: app.urls.guide("allocation") })
}

#[derive(Template)]
#[template(path = "pages/project.html")]
struct Project<'a> {
    name: &'a str,
    runs: Table,
    uploader: Uploader,
}

pub async fn show(State(app): State<App>, Path(name): Path<String>, here: Url) -> Page {
    let project = ProjectName::new(&name).map_err(|_| WebError::not_found("There is no such project."))?;
    let number = here.get("page").and_then(|number| number.parse::<u32>().ok()).unwrap_or(1).max(1) as usize;
    let size = Rows::<()>::SIZE;
    let (runs, total) = app.library.store.runs(&project, (number - 1) * size, size).await?;
    let rows = Rows { rows: runs, number, pages: total.div_ceil(size), total }.map(|run| row(&app.urls, run));
    let columns = vec![
        Column::text("Run"),
        Column::wide("In short"),
        Column::figure("Allocated"),
        Column::figure("Peak heap"),
        Column::text("Uploaded"),
    ];
    let runs = Table::paged("Runs", columns, rows, &here, "page").or_else("This project has no runs yet.");
    let frame = Frame { crumbs: vec![Link::new(&name, app.urls.project(&name))], ..Frame::new(&app.urls, &name) };
    frame.page(&Project { name: &name, runs, uploader: Uploader::for_project(&app.urls, &name) })
}

fn row(urls: &Urls, ListedRun { record, summary }: ListedRun) -> Vec<Cell> {
    let bytes = |bytes: Option<i64>| bytes.map_or(Cell::Empty, |bytes| Cell::bytes(bytes as u64));
    vec![
        Cell::Name(Link::new(&record.title, urls.run(&record.id))),
        Cell::prose(summary.headline.unwrap_or_default()),
        bytes(summary.total_alloc),
        bytes(summary.peak_heap),
        Cell::time(record.created_micros),
    ]
}
