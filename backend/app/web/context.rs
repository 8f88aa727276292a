//! What every page of a run starts from, and the links between those pages.

use std::collections::HashMap;

use askama::Template;
use axum::extract::{FromRequestParts, Path};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Html;
use serde::de::DeserializeOwned;
use thunkscope_analysis::{CentreId, CentreRef, LinkedHeap, LinkedProfile, SiteId, SourcePlace};
use thunkscope_formats::{BandId, ConstructorLabel};
use thunkscope_ghc_core::Definition;

use super::App;
use super::access::Visitor;
use super::error::{Reply, WebError};
use super::urls::{Url, Urls};
use super::views::{Comments, Frame, Link, Tab};
use crate::export::{View, ViewError};
use crate::library::Loaded;
use crate::store::{Comment, Role, RunRecord};

impl FromRequestParts<App> for RunRecord {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let missing = || WebError::not_found("There is no such run. It may have been deleted.");
        let Path(params) =
            Path::<HashMap<String, String>>::from_request_parts(parts, app).await.map_err(|_| missing())?;
        app.library.store.run(params.get("id").ok_or_else(missing)?).await?.ok_or_else(missing)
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
        self.get(key).ok_or_else(|| WebError::new(StatusCode::BAD_REQUEST, format!("This address lacks its `{key}`.")))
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
        let run = app.library.load(&record).await?;
        let (here, Ok(visitor)) =
            (Url::from_request_parts(parts, app).await?, Visitor::from_request_parts(parts, app).await);
        let comments =
            if visitor.is(Role::Viewer) { app.library.store.comments(&record.id).await? } else { Vec::new() };
        Ok(Self { record, run, urls: app.urls.clone(), here, visitor, comments })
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
    /// Queries take real time on large runs, which must not hold up other requests.
    pub async fn compute<T: Send + 'static>(self, work: impl FnOnce(&Self) -> Reply<T> + Send + 'static) -> Reply<T> {
        tokio::task::spawn_blocking(move || work(&self)).await?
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
            .map(|(own, name, path)| Tab { link: Link::new(name, self.url(path)), current: own == section });
        let project = is_member.then(|| Link::new(&self.record.project, self.urls.project(&self.record.project)));
        let crumbs = project.into_iter().chain([Link::new(&self.record.title, self.url(""))]).collect();
        let about = if section == Section::Overview { "this run" } else { title };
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
        url.to_string().strip_prefix(&self.urls.run(&self.record.id)).unwrap_or_default().to_owned()
    }

    pub fn chosen(&self) -> View<'_> {
        View { run: &self.run, params: &self.here.params }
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
        let (run, urls, visitor) = (app.library.load(&record).await?, self.urls.clone(), self.visitor.clone());
        Ok(Some(Self { run, record, urls, here: Url::default(), visitor, comments: Vec::new() }))
    }

    /// Links that download the current view. Each format may bring more parameters with it.
    pub fn exports(&self, formats: &[(&str, &str)]) -> Vec<Link> {
        let mut url = Url::new(self.urls.api(format_args!("runs/{}/export", self.record.id)));
        url.params = self.here.without(&["page", "open", "format", "table"]).params;
        let separator = if url.pairs().is_empty() { '?' } else { '&' };
        formats.iter().map(|(format, text)| Link::new(text, format_args!("{url}{separator}format={format}"))).collect()
    }

    pub fn source_link(&self, place: SourcePlace) -> Link {
        let (path, line) = (&place.source.path, place.start.0);
        let url = self.url("/source").with("path", path).with("line", line);
        Link::new(&format!("{}:{line}", path.rsplit('/').next().unwrap_or(path)), format_args!("{url}#line-{line}"))
    }

    /// The module's cost centres.
    pub fn module_link(&self, module: &str) -> Link {
        Link::new(module, self.url("/centres").with("module", module))
    }

    /// A page of this run. The choice of profile stays.
    pub fn url(&self, path: &str) -> Url {
        Url::new(self.urls.run(&self.record.id) + path).with("profile", self.here.get("profile").unwrap_or_default())
    }

    pub fn centre_url(&self, id: CentreId) -> Url {
        let centre = &self.run.centres[id];
        let url = self.url("/centre").with("module", &centre.module).with("name", &centre.name);
        if self.run.has_namesake(id) { url.with("source", &centre.source) } else { url }
    }

    pub fn centre_link(&self, id: CentreId) -> Link {
        Link::new(&self.run.centres[id].label(), self.centre_url(id)).keyed(format!("centre-{}", id.index()))
    }

    pub fn centre_ref_link(&self, centre: &CentreRef) -> Link {
        match centre {
            CentreRef::Known(id) => self.centre_link(*id),
            CentreRef::Named(name) => Link::plain(name),
        }
    }

    pub fn binding_url(&self, definition: Definition) -> Url {
        let url = self
            .url("/binding")
            .with("module", self.run.program[definition.module].name())
            .with("name", self.run.printed_name(definition));
        match self.run.namesakes_before(definition) {
            0 => url,
            nth => url.with("nth", nth),
        }
    }

    pub fn binding_link(&self, definition: Definition) -> Link {
        Link::new(self.run.bare_name(definition), self.binding_url(definition))
    }

    /// A site goes by its place among those of its binding.
    pub fn site_url(&self, id: SiteId) -> String {
        let ((module_id, local), (module, site)) = (self.run.locate(id), self.run.site(id));
        let first = module.sites_of(site.binding).next().unwrap_or(local);
        let url = self.binding_url(Definition { module: module_id, binding: site.binding });
        format!("{}#site-{}", url.with("site", local.index() - first.index() + 1), id.index())
    }

    pub fn closure_link(&self, label: &str) -> Link {
        let name = ConstructorLabel::parse(label).map_or(label, |constructor| constructor.name);
        Link::new(name, self.url("/closure").with("type", label))
    }

    pub fn heap_url(&self, linked: &LinkedHeap) -> Url {
        self.url("/heap").with("heap", self.run.file_name(linked.file))
    }

    pub fn band_url(&self, linked: &LinkedHeap, band: BandId) -> Url {
        self.url("/band").with("heap", self.run.file_name(linked.file)).with("label", &linked.heap.labels()[band])
    }
}
