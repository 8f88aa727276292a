//! The links between the pages of a run.

use thunkscope_analysis::{CentreId, CentreRef, LinkedHeap, SiteId, SourcePlace};
use thunkscope_formats::{BandId, ConstructorLabel};
use thunkscope_ghc_core::Definition;

use super::context::RunView;
use super::urls::Url;
use super::views::Link;

impl RunView {
    /// Links that download the current view. Each format may bring more parameters with it.
    pub fn exports(&self, formats: &[(&str, &str)]) -> Vec<Link> {
        let mut url = Url::new(self.urls.api(format_args!("runs/{}/export", self.record.id)));
        url.params = self.here.without(&["page", "open", "format", "table"]).params;
        let separator = if url.pairs().is_empty() { '?' } else { '&' };
        formats
            .iter()
            .map(|(format, text)| Link::new(text, format_args!("{url}{separator}format={format}")))
            .collect()
    }

    pub fn source_link(&self, place: SourcePlace) -> Link {
        let (path, line) = (&place.source.path, place.start.0);
        let url = self.url("/source").with("path", path).with("line", line);
        Link::new(
            &format!("{}:{line}", path.rsplit('/').next().unwrap_or(path)),
            format_args!("{url}#line-{line}"),
        )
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
        let url = self
            .url("/centre")
            .with("module", &centre.module)
            .with("name", &centre.name);
        if self.run.has_namesake(id) {
            url.with("source", &centre.source)
        } else {
            url
        }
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
        let url = self.binding_url(Definition {
            module: module_id,
            binding: site.binding,
        });
        format!(
            "{}#site-{}",
            url.with("site", local.index() - first.index() + 1),
            id.index()
        )
    }

    pub fn closure_link(&self, label: &str) -> Link {
        let name = ConstructorLabel::parse(label).map_or(label, |constructor| constructor.name);
        Link::new(name, self.url("/closure").with("type", label))
    }

    pub fn heap_url(&self, linked: &LinkedHeap) -> Url {
        self.url("/heap").with("heap", self.run.file_name(linked.file))
    }

    pub fn band_url(&self, linked: &LinkedHeap, band: BandId) -> Url {
        self.url("/band")
            .with("heap", self.run.file_name(linked.file))
            .with("label", &linked.heap.labels()[band])
    }
}
