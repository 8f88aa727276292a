//! A binding's Core or STG, with its sites marked and its names linked and explained.

use askama::Template;
use indexmap::IndexMap;
use thunkscope_analysis::format::plural;
use thunkscope_analysis::{Run, SiteId};
use thunkscope_ghc_core::explain::Family;
use thunkscope_ghc_core::print::{self, Detail, Listing, Piece, Role};
use thunkscope_ghc_core::sites::LocalSiteId;
use thunkscope_ghc_core::syntax::{BinderKind, BindingId, Expr, Language};
use thunkscope_ghc_core::{Definition, Dump, Module};

use super::tips::Tip;
use super::{Chip, Link, Tab};
use crate::web::context::RunView;
use crate::web::urls::{Url, Urls};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Clean,
    Original,
    Stg,
}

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

const TOGGLES: [(&str, &str); 6] = [
    ("types", "types"),
    ("casts", "casts"),
    ("ticks", "ticks"),
    ("info", "IdInfo"),
    ("uniques", "uniques"),
    ("modules", "modules"),
];

impl CodeOptions<'_> {
    pub fn from_url(here: &Url, lines: usize) -> Self {
        let [types, casts, ticks, id_info, uniques, modules] = TOGGLES.map(|(key, _)| here.get(key).is_some());
        let form = match here.get("form") {
            Some("original") => Form::Original,
            Some("stg") => Form::Stg,
            _ => Form::Clean,
        };
        Self {
            form,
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
        }
    }

    pub fn forms(here: &Url, has_stg: bool) -> Vec<Tab> {
        let forms = [("clean", "Clean"), ("original", "Original"), ("stg", "STG")];
        Tab::choices(&here.without(&["from"]), "form", &forms[..if has_stg { 3 } else { 2 }])
    }

    /// Only the clean view has any.
    pub fn toggles(&self, here: &Url) -> Vec<Tab> {
        let toggle = |&(key, text): &(&str, &str)| {
            let current = here.get(key).is_some();
            Tab {
                link: Link::new(text, here.with(key, if current { "" } else { "1" })),
                current,
            }
        };
        TOGGLES
            .iter()
            .filter(|_| self.form == Form::Clean)
            .map(toggle)
            .collect()
    }
}

struct Token {
    text: String,
    class: &'static str,
    href: Option<String>,
    /// The binder, which ties a variable's uses together.
    variable: Option<usize>,
    tip: Option<usize>,
}

/// Tokens of one line that lie in the same site.
struct Stretch {
    site: Option<(usize, Family)>,
    /// Whether the site starts on this line.
    opens: bool,
    tokens: Vec<Token>,
}

struct Mark {
    id: usize,
    chip: Chip,
    tip: usize,
    /// Who pays, if not the centre whose page this is.
    payer: Option<Link>,
    is_focus: bool,
}

struct CodeLine {
    indent: String,
    stretches: Vec<Stretch>,
    marks: Vec<Mark>,
}

impl CodeLine {
    fn payer(&self) -> Option<&Link> {
        self.marks.iter().find_map(|mark| mark.payer.as_ref())
    }
}

#[derive(Template)]
#[template(path = "parts/code.html")]
pub struct CodeView {
    name: String,
    for_centre: bool,
    lines: Vec<CodeLine>,
    tips: Vec<Tip>,
    earlier: Option<Link>,
    later: Option<Link>,
}

/// The guides show code of a run that has no pages, and so has no `view`.
struct Builder<'a> {
    run: &'a Run,
    view: Option<&'a RunView>,
    urls: &'a Urls,
    definition: Definition,
    module: &'a Module,
    options: CodeOptions<'a>,
    tips: IndexMap<String, Tip>,
}

impl CodeView {
    /// Beyond this many tokens a page would be too heavy to be of use.
    const TOKENS_PER_LINE: usize = 14;

    pub fn new(view: &RunView, definition: Definition, options: CodeOptions) -> Self {
        Self::build(&view.run, Some(view), &view.urls, definition, options)
    }

    pub fn unlinked(run: &Run, urls: &Urls, definition: Definition, options: CodeOptions) -> Self {
        Self::build(run, None, urls, definition, options)
    }

    fn build(run: &Run, view: Option<&RunView>, urls: &Urls, definition: Definition, options: CodeOptions) -> Self {
        let module = &run.program[definition.module];
        let mut builder = Builder {
            run,
            view,
            urls,
            definition,
            module,
            options,
            tips: IndexMap::new(),
        };
        let mut from = options.from.unwrap_or(0);
        let mut listing = builder.listing(from);
        if let Some(site) = options
            .focus
            .filter(|_| options.from.is_none() && listing.total_lines > options.lines)
        {
            let line_in = |listing: &Listing| listing.site_lines.get(&run.locate(site).1).copied();
            let line = line_in(&listing).or_else(|| line_in(&builder.listing(usize::MAX)));
            if let Some(line) = line.filter(|line| line + 10 > options.lines) {
                from = line.saturating_sub(options.lines / 3);
                listing = builder.listing(from);
            }
        }
        let (dump, mut budget) = (builder.dump(), options.lines * Self::TOKENS_PER_LINE);
        let mut lines = Vec::new();
        for line in &listing.lines {
            lines.push(builder.line(dump, line, budget));
            budget = budget.saturating_sub(line.pieces.len());
            if budget == 0 {
                break;
            }
        }
        let end = from + lines.len();
        let link = |text: String, from: usize| {
            let view = view?;
            let carried = view
                .here
                .pairs()
                .iter()
                .filter(|(key, _)| key == "form" || TOGGLES.iter().any(|(toggle, _)| toggle == key));
            Some(Link::new(
                &text,
                carried
                    .fold(view.binding_url(definition), |url, (key, value)| url.with(key, value))
                    .with("from", from),
            ))
        };
        Self {
            name: run.bare_name(definition).to_owned(),
            for_centre: options.charged.is_some(),
            earlier: (from > 0)
                .then(|| link(plural(from, "earlier line"), from.saturating_sub(options.lines)))
                .flatten(),
            later: (end < listing.total_lines)
                .then(|| {
                    link(
                        if listing.is_unfinished() {
                            "thousands more lines".to_owned()
                        } else {
                            plural(listing.total_lines - end, "more line")
                        },
                        end,
                    )
                })
                .flatten(),
            lines,
            tips: builder.tips.into_values().collect(),
        }
    }
}

impl<'a> Builder<'a> {
    fn stg(&self) -> Option<&'a thunkscope_ghc_core::Stg> {
        self.module.stg.as_ref().filter(|_| self.options.form == Form::Stg)
    }

    fn dump(&self) -> &'a Dump {
        self.stg().map_or(&self.module.dump, |stg| &stg.dump)
    }

    fn listing(&self, from: usize) -> Listing {
        let (module, binding, window) = (
            self.module,
            self.definition.binding,
            from..from.saturating_add(self.options.lines),
        );
        let sites = module.sites_of(binding).map(|id| (&module.sites[id], id));
        if let Some(stg) = self.stg() {
            let parts: Vec<BindingId> = stg
                .owners
                .indices()
                .filter(|&id| stg.owners[id] == Some(binding))
                .collect();
            return print::original(
                &stg.dump,
                &parts,
                sites.filter_map(|(site, id)| Some((site.stg?.expr, id))),
                window,
            );
        }
        match (self.options.form, module.dump.language) {
            (Form::Original, _) | (_, Language::Stg) => print::original(
                &module.dump,
                &[binding],
                sites.map(|(site, id)| (site.expr, id)),
                window,
            ),
            _ => print::clean(module, binding, self.options.detail, window),
        }
    }

    fn site(&self, local: LocalSiteId) -> SiteId {
        self.run.site_id(self.definition.module, local)
    }

    fn line(&mut self, dump: &Dump, line: &print::Line, budget: usize) -> CodeLine {
        let pieces = &line.pieces[..line.pieces.len().min(budget)];
        let stretches = pieces.chunk_by(|a, b| a.site == b.site).map(|pieces| Stretch {
            site: pieces[0].site.map(|site| {
                (
                    self.site(site).index(),
                    Family::of(self.module.sites[site].shape.closure_type),
                )
            }),
            opens: pieces[0].site.is_some_and(|site| line.sites.contains(&site)),
            tokens: pieces.iter().map(|piece| self.token(dump, piece)).collect(),
        });
        let stretches = stretches.collect();
        CodeLine {
            indent: " ".repeat(line.indent.min(400)),
            stretches,
            marks: line
                .sites
                .iter()
                .take(12)
                .map(|&site| self.mark(self.site(site)))
                .collect(),
        }
    }

    fn mark(&mut self, id: SiteId) -> Mark {
        let chip = Chip::of_site(self.run, id, |label| {
            self.view
                .map_or_else(|| Link::plain(label), |view| view.closure_link(label))
        });
        let payer = self
            .view
            .zip(self.run.likeliest_payer(id))
            .filter(|_| self.options.charged.unwrap_or_default().binary_search(&id).is_err());
        let tip = self
            .tips
            .insert_full(format!("site {}", id.index()), Tip::of_site(self.run, id))
            .0;
        Mark {
            id: id.index(),
            chip,
            tip,
            payer: payer.map(|(view, centre)| view.centre_link(centre)),
            is_focus: self.options.focus == Some(id),
        }
    }

    fn token(&mut self, dump: &Dump, piece: &Piece) -> Token {
        let key = if piece.role == Role::Keyword {
            piece.text.clone()
        } else {
            format!("{:?}", piece.role)
        };
        let tip = self
            .tips
            .get_index_of(&key)
            .or_else(|| Some(self.tips.insert_full(key, Tip::of_piece(self.module, dump, piece)?).0));
        let (class, variable) = match piece.role {
            Role::Plain => ("", None),
            Role::Keyword => ("keyword", None),
            Role::Literal => ("literal", None),
            Role::Type | Role::Coercion => ("type", None),
            Role::Note => ("note", None),
            Role::Tick(_) => ("tick", None),
            Role::Binder(binder) => ("binder", Some(binder.index())),
            Role::Variable(binder) => ("", Some(binder.index())),
            Role::Import(name) => (
                if dump.tree.is_constructor(name) {
                    "constructor"
                } else {
                    "import"
                },
                None,
            ),
        };
        Token {
            text: piece.text.clone(),
            class,
            href: self.href(dump, piece),
            variable,
            tip,
        }
    }

    fn href(&self, dump: &Dump, piece: &Piece) -> Option<String> {
        let own = |binding| {
            Some(Definition {
                module: self.definition.module,
                binding: self.stg().map_or(Some(binding), |stg| stg.owners[binding])?,
            })
        };
        let target = match piece.role {
            Role::Keyword
                if piece.text.starts_with("let") || piece.text.starts_with("join") || piece.text == "case" =>
            {
                return Some(self.urls.guide("core#let-join-case"));
            }
            Role::Tick(tick) if let Expr::Tick { label, .. } = dump.tree[tick] => {
                let centre = self
                    .run
                    .own_centres(self.definition)
                    .find(|&centre| self.run.centres[centre].name == dump.slice(label))?;
                return Some(self.view?.centre_url(centre).to_string());
            }
            Role::Variable(binder) if let BinderKind::Top(binding) = dump.tree.binders[binder].kind => own(binding)?,
            Role::Import(name) if self.stg().is_none() => self.module.import(name)?.definition?,
            _ => return None,
        };
        (target != self.definition || self.options.charged.is_some())
            .then_some(self.view?.binding_url(target).to_string())
    }
}
