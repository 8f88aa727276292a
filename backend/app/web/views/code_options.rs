//! How a visitor has chosen to see Core.

use serde::Deserialize;
use thunkscope_analysis::model::SiteId;
use thunkscope_ghc_core::print::{Detail, Form};

use super::{Link, Tab};
use crate::web::request::{Reply, Url};

/// Each parameter, with its text.
const TOGGLES: [(&str, &str); 6] = [
    ("types", "types"),
    ("casts", "casts"),
    ("ticks", "ticks"),
    ("info", "IdInfo"),
    ("uniques", "uniques"),
    ("modules", "modules"),
];

#[derive(Debug, Clone, Copy, Default)]
pub struct CodeOptions<'a> {
    pub form: Form,
    pub detail: Detail,
    /// On a centre's page, its sites in order. The others say whose they are.
    pub charged: Option<&'a [SiteId]>,
    /// A site that must be in view.
    pub focus: Option<SiteId>,
    /// The first line to show, counted from 0.
    pub from: Option<usize>,
    pub lines: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FormQuery {
    form: Form,
}

impl CodeOptions<'_> {
    pub fn from_url(here: &Url, lines: usize) -> Reply<Self> {
        let [types, casts, ticks, id_info, uniques, modules] = TOGGLES.map(|(key, _)| here.get(key).is_some());
        Ok(Self {
            form: here.read::<FormQuery>()?.form,
            detail: Detail {
                types,
                casts,
                id_info,
                uniques,
                modules,
                ticks,
            },
            lines,
            ..Self::default()
        })
    }

    /// `url`, with the choices that were made `here`.
    pub(super) fn carry_over(here: &Url, url: Url) -> Url {
        let keys = TOGGLES.into_iter().map(|(key, _)| key).chain(["form"]);
        keys.fold(url, |url, key| url.with(key, here.get(key).unwrap_or_default()))
    }

    pub fn forms(here: &Url, has_stg: bool) -> Vec<Tab> {
        let mut forms = vec![("clean", "Clean"), ("original", "Original")];
        if has_stg {
            forms.push(("stg", "STG"));
        }
        Tab::choices(&here.without(&["from"]), "form", &forms)
    }

    /// Only the clean view has any.
    pub fn toggles(&self, here: &Url) -> Vec<Tab> {
        if self.form != Form::Clean {
            return Vec::new();
        }
        let toggle = |(key, text)| {
            let current = here.get(key).is_some();
            let link = Link::new(text, here.with(key, if current { "" } else { "1" }));
            Tab { link, current }
        };
        TOGGLES.map(toggle).into()
    }
}
