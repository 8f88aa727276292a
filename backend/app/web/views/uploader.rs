//! The place to drop files.

use std::fmt::Display;

use askama::Template;

use crate::web::urls::{Urls, escaped};

#[derive(Template)]
#[template(path = "parts/uploader.html")]
pub struct Uploader {
    /// Where the files go. `{project}` stands for what the visitor types.
    target: String,
    /// Where the sources follow. `{id}` stands for the run.
    files: String,
    project: Option<String>,
    prompt: &'static str,
    can_replace: bool,
}

impl Uploader {
    fn new(urls: &Urls, target: impl Display, prompt: &'static str) -> Self {
        Self {
            target: urls.api(target),
            files: urls.api("runs/{id}/files"),
            project: None,
            prompt,
            can_replace: false,
        }
    }

    pub fn choosing_project(urls: &Urls, suggested: &str) -> Self {
        let uploader = Self::new(urls, "projects/{project}/runs", "Drop files or a folder to make a run");
        Self {
            project: Some(suggested.to_owned()),
            ..uploader
        }
    }

    pub fn for_project(urls: &Urls, project: &str) -> Self {
        Self::new(
            urls,
            format_args!("projects/{}/runs", escaped(project)),
            "Drop files or a folder to add a run",
        )
    }

    pub fn for_run(urls: &Urls, id: &str) -> Self {
        let uploader = Self::new(
            urls,
            format_args!("runs/{id}/files"),
            "Drop files or a folder to add them to this run",
        );
        Self {
            can_replace: true,
            ..uploader
        }
    }
}
