//! What every page of a run starts from.

use std::collections::HashMap;

use askama::Template;
use axum::extract::{FromRequestParts, Path};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Html;
use serde::de::DeserializeOwned;
use thunkscope_analysis::{LinkedHeap, LinkedProfile};
use tokio::sync::Semaphore;

use super::App;
use super::access::Visitor;
use super::error::{Reply, WebError};
use super::urls::{Url, Urls};
use super::views::{Comments, Frame, Link, Tab};
use crate::library::{LibraryError, Loaded};
use crate::store::{Comment, Role, RunRecord};
use crate::view::{View, ViewError};

impl FromRequestParts<App> for RunRecord {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let missing = || WebError::not_found("There is no such run. It may have been deleted.");
        let Path(params) = Path::<HashMap<String, String>>::from_request_parts(parts, app)
            .await
            .map_err(|_| missing())?;
        app.library
            .store
            .run(params.get("id").ok_or_else(missing)?)
            .await?
            .ok_or_else(missing)
    }
}

/// The address that was asked for, as links must spell it.
impl FromRequestParts<App> for Url {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        Ok(Self::parse(app.urls.at(parts.uri.path()), parts.uri.query()))
    }
}

impl Url {
    /// Reads the parameters that `T` knows, and ignores the rest.
    pub fn read<T: DeserializeOwned>(&self) -> Reply<T> {
        Ok(self.params.read().map_err(ViewError::Malformed)?)
    }

    pub fn required(&self, key: &str) -> Reply<&str> {
        self.get(key)
            .ok_or_else(|| WebError::new(StatusCode::BAD_REQUEST, format!("This address lacks its `{key}`.")))
    }
}

pub struct RunView {
    pub record: RunRecord,
    pub run: Loaded,
    pub urls: Urls,
    pub here: Url,
    pub visitor: Visitor,
    /// Empty for a visitor without an account.
    pub comments: Vec<Comment>,
}

impl FromRequestParts<App> for RunView {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let record = RunRecord::from_request_parts(parts, app).await?;
        let here = Url::from_request_parts(parts, app).await?;
        let Ok(visitor) = Visitor::from_request_parts(parts, app).await;
        let run = match app.library.load(&record).await {
            Err(error @ LibraryError::Unanalysable(_)) if visitor.is(Role::Uploader) => {
                let settings = format!("{}/settings", app.urls.run(&record.id));
                return Err(WebError::from(error).leading_to("Edit or delete the run", settings));
            }
            loaded => loaded?,
        };
        let comments = if visitor.is(Role::Viewer) {
            app.library.store.comments(&record.id).await?
        } else {
            Vec::new()
        };
        Ok(Self {
            record,
            run,
            urls: app.urls.clone(),
            here,
            visitor,
            comments,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    None,
    Overview,
    Centres,
    Flame,
    Tree,
    Heap,
    Closures,
    Core,
    Source,
    Counters,
    Runtime,
    Compare,
}

const SECTIONS: [(Section, &str, &str); 11] = [
    (Section::Overview, "Overview", ""),
    (Section::Centres, "Cost centres", "/centres"),
    (Section::Flame, "Flame graph", "/flame"),
    (Section::Tree, "Call tree", "/tree"),
    (Section::Heap, "Heap", "/heap"),
    (Section::Closures, "Closure types", "/closures"),
    (Section::Core, "Core", "/core"),
    (Section::Source, "Source", "/source"),
    (Section::Counters, "Counters", "/counters"),
    (Section::Runtime, "Runtime", "/runtime"),
    (Section::Compare, "Compare", "/compare"),
];

impl RunView {
    /// Queries take real time on large runs, which must not hold up other requests. Many at once
    /// wait their turn, so that one whose visitor has gone meanwhile is never started.
    pub async fn compute<T: Send + 'static>(self, work: impl FnOnce(&Self) -> Reply<T> + Send + 'static) -> Reply<T> {
        static TURNS: Semaphore = Semaphore::const_new(16);
        let turn = TURNS.acquire().await;
        let work = move || {
            let _turn = turn;
            work(&self)
        };
        tokio::task::spawn_blocking(work).await?
    }

    pub fn page(&self, section: Section, title: &str, body: &impl Template) -> Reply<Html<String>> {
        self.page_about(section, title, &[], body)
    }

    /// The comments on the `related` views are shown too.
    pub fn page_about(
        &self,
        section: Section,
        title: &str,
        related: &[Url],
        body: &impl Template,
    ) -> Reply<Html<String>> {
        let is_member = self.visitor.is(Role::Viewer);
        let is_offered = |own| match own {
            Section::Counters => !self.run.counters.is_empty(),
            Section::Runtime => !self.run.traces.is_empty() || self.run.summary().is_some(),
            Section::Compare => is_member,
            _ => true,
        };
        let tabs = SECTIONS
            .into_iter()
            .filter(|&(own, ..)| is_offered(own))
            .map(|(own, name, path)| Tab {
                link: Link::new(name, self.url(path)),
                current: own == section,
            });
        let project = is_member.then(|| Link::new(&self.record.project, self.urls.project(&self.record.project)));
        let crumbs = project
            .into_iter()
            .chain([Link::new(&self.record.title, self.url(""))])
            .collect();
        let about = if section == Section::Overview {
            "this run"
        } else {
            title
        };
        let comments = (is_member && section != Section::None).then(|| Comments::new(self, about, related));
        Frame {
            crumbs,
            tabs: tabs.collect(),
            search: Some(self.url("/search").to_string()),
            ..Frame::new(&self.urls, &self.visitor, &format!("{title} · {}", self.record.title))
        }
        .page_with(body, comments)
    }

    /// What follows the run's own address.
    pub fn address_of(&self, url: &Url) -> String {
        url.to_string()
            .strip_prefix(&self.urls.run(&self.record.id))
            .unwrap_or_default()
            .to_owned()
    }

    pub fn chosen(&self) -> View<'_> {
        View {
            run: &self.run,
            params: &self.here.params,
        }
    }

    /// The one chosen in the address, or else the one that leads.
    pub fn profile(&self) -> Option<&LinkedProfile> {
        self.chosen().profile().ok().or_else(|| self.run.cost_profiles().next())
    }

    /// The one chosen in the address, or else the first.
    pub fn heap(&self) -> Reply<Option<&LinkedHeap>> {
        Ok((!self.run.heaps.is_empty()).then(|| self.chosen().heap()).transpose()?)
    }

    /// The run to compare with: the one chosen in the address, or else this one's baseline.
    pub async fn base(&self, app: &App) -> Reply<Option<Self>> {
        let record = match self.here.get("base") {
            Some(id) => Some(
                app.library
                    .store
                    .run(id)
                    .await?
                    .filter(|base| self.visitor.may_compare(base))
                    .ok_or_else(|| WebError::not_found("The run to compare with does not exist."))?,
            ),
            None => app.library.store.baseline(&self.record).await?,
        };
        let Some(record) = record else { return Ok(None) };
        let (run, urls, visitor) = (
            app.library.load(&record).await?,
            self.urls.clone(),
            self.visitor.clone(),
        );
        Ok(Some(Self {
            run,
            record,
            urls,
            here: Url::default(),
            visitor,
            comments: Vec::new(),
        }))
    }
}
