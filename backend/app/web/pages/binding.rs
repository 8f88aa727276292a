//! One top-level binding, with its family, its sites and its users.

use askama::Template;
use itertools::Itertools;
use thunkscope_analysis::CentreRef;
use thunkscope_ghc_core::{Definition, explain};

use super::Page;
use crate::web::context::{RunView, Section};
use crate::web::error::WebError;
use crate::web::views::{
    CodeOptions, CodeView, Link, Prose, SourceView, Tab, Table, centres_table, demands, sites_table,
};

#[derive(Template)]
#[template(path = "pages/binding.html")]
struct BindingPage<'a> {
    name: &'a str,
    module: Link,
    place: String,
    source_name: String,
    family: Vec<Tab>,
    notes: Vec<Prose>,
    source: Option<(Link, SourceView)>,
    forms: Vec<Tab>,
    toggles: Vec<Tab>,
    code: CodeView,
    sites: Table,
    counters: Option<Table>,
    centres: Table,
    uses: Vec<Link>,
    guide: String,
}

pub fn show(view: &RunView) -> Page {
    let (run, here, name) = (&*view.run, &view.here, view.here.required("name")?);
    let number = |key| here.get(key).and_then(|number| number.parse::<usize>().ok());
    let definition = run.find_binding(here.required("module")?, name, number("nth").unwrap_or(0));
    let definition = definition.ok_or_else(|| WebError::not_found(format!("This run has no binding `{name}`.")))?;
    let (module, bare) = (&run.program[definition.module], run.bare_name(definition));
    let binding = module.dump.tree.bindings[definition.binding];
    let sites: Vec<_> = module
        .sites_of(definition.binding)
        .map(|site| run.site_id(definition.module, site))
        .collect();
    let focus = number("site")
        .and_then(|number| sites.get(number.checked_sub(1)?))
        .copied();
    let options = CodeOptions {
        focus,
        from: number("from"),
        ..CodeOptions::from_url(here, 300)
    };
    let (source_name, family) = run.family(definition);
    let own_place = || {
        run.own_centres(definition)
            .find_map(|centre| run.source_of_centre(&run.centres[centre]))
    };
    let qualified = |user: Definition| {
        let link = view.binding_link(user);
        if user.module == definition.module {
            link
        } else {
            Link {
                text: format!("{}.{}", run.program[user.module].name(), link.text),
                ..link
            }
        }
    };
    let page = BindingPage {
        name: bare,
        module: Link::new(module.name(), view.url("/core").with("module", module.name())),
        place: format!(
            "{}, line {}",
            run.file_name(run.module_files[definition.module].0),
            module.dump.line(binding.span.start)
        ),
        source: run
            .source_of_name(module.name(), &source_name)
            .or_else(own_place)
            .map(|place| (view.source_link(place), SourceView::around(place))),
        source_name,
        family: family
            .into_iter()
            .take(80)
            .map(|member| Tab {
                link: view.binding_link(member),
                current: member == definition,
            })
            .collect(),
        notes: explain::name(bare)
            .into_iter()
            .chain(demands(&module.dump, binding.binder))
            .map(Prose)
            .collect(),
        forms: CodeOptions::forms(here, module.stg.is_some()),
        toggles: options.toggles(here),
        code: CodeView::new(view, definition, options),
        sites: sites_table(view, sites).or_else("This binding allocates nothing itself."),
        counters: run.counters.first().map(|counters| {
            let own = run
                .counter_links(counters)
                .iter()
                .positions(|link| link.binding == Some(definition));
            super::counters::table(view, counters, own.take(100))
                .or_else("Ticky has no counter here: this code never ran.")
        }),
        centres: centres_table(
            view,
            run.payers_of_binding(definition)
                .into_iter()
                .map(|(centre, _)| CentreRef::Known(centre))
                .collect(),
        ),
        uses: run.uses(definition).into_iter().take(200).map(qualified).collect(),
        guide: view.urls.guide("core"),
    };
    let title = focus.map_or_else(
        || bare.to_owned(),
        |site| format!("the {} in {bare}", run.site_label(site)),
    );
    view.page(Section::Core, &title, &page)
}
