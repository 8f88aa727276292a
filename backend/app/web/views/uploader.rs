//! The place to drop files.

use askama::Template;

use crate::web::urls::{Urls, escaped};

#[derive(Template)]
#[template(path = "parts/uploader.html")]
pub struct Uploader {
    /// Where the files go. `{project}` stands for what the visitor types.
    target: String,
    project: Option<String>,
    prompt: &'static str,
}

impl Uploader {
    pub fn choosing_project(urls: &Urls, suggested: &str) -> Self {
        Self {
            target: urls.api("projects/{project}/runs"),
            project: Some(suggested.to_owned()),
            prompt: "Drop files or a folder to make a run",
        }
    }

    pub fn for_project(urls: &Urls, project: &str) -> Self {
        Self {
            target: urls.api(format_args!("projects/{}/runs", escaped(project))),
            project: None,
            prompt: "Drop files or a folder to add a run",
        }
    }

    pub fn for_run(urls: &Urls, id: &str) -> Self {
        Self {
            target: urls.api(format_args!("runs/{id}/files")),
            project: None,
            prompt: "Drop files or a folder to add them to this run",
        }
    }
}
