//! Notices about dumps and sources, and how they fit the profile.

use itertools::Itertools;
use rayon::prelude::*;
use thunkscope_ghc_core::Module;
use thunkscope_text::format::{percent, share};
use thunkscope_text::{Text, text};

use super::notice::Severity::{Mismatch, Missing, Optional};
use super::notice::{Notice, some_of};
use crate::links::Links;
use crate::model::{CentreId, CostProfile};
use crate::queries::accounts::Reconciliation;

const DUMP_FLAGS: &str = "-ddump-simpl -ddump-stg-final -ddump-to-file";
/// Only centres with this share of all bytes are checked.
const MIN_SHARE: f64 = 0.01;

pub fn notices(links: &Links) -> Vec<Notice> {
    let mut notices = of_modules(links);
    let Some(profile) = links.alloc_profile() else {
        return notices;
    };
    let is_heavy = |&centre: &CentreId| share(profile.cost(centre).alloc, profile.program_alloc()) >= MIN_SHARE;
    let heavy = profile
        .program_costs()
        .map(|(centre, _)| centre)
        .filter(is_heavy)
        .collect_vec();
    notices.extend(of_changed_sources(links, &heavy));
    if !links.build().is_empty() && links.is_of_build(profile.file) {
        notices.extend(of_centres_without_trace(links, &heavy));
        notices.extend(of_contradicted_core(links, &heavy));
        notices.extend(of_undumped_modules(links, profile, &heavy));
    }
    notices
}

fn of_modules(links: &Links) -> Vec<Notice> {
    let flags = DUMP_FLAGS;
    if links.build().is_empty() {
        return vec![Missing.notice(
            text!("No Core, so nothing says which expressions allocate."),
            text!(
                "Build with `{flags}` and add the dumps, or the whole build folder.",
                flags
            ),
        )];
    }
    let modules_that = |test: &dyn Fn(&Module) -> bool| {
        some_of(
            links
                .build()
                .program
                .modules
                .iter()
                .filter(|module| test(module))
                .map(Module::name),
        )
    };
    let has_guesses = |module: &Module| !module.has_stg() && module.sites.iter().any(|site| site.doubt.is_some());
    let mut notices = Vec::new();
    if let Some(modules) = modules_that(&|module| module.stg_refused) {
        notices.push(Mismatch.notice(
            text!(
                "The STG of {modules} is of another compilation than its Core, and is not used.",
                modules
            ),
            text!("Dump both in one build, with `{flags}`.", flags),
        ));
    }
    if let Some(modules) = modules_that(&has_guesses) {
        notices.push(Optional.notice(
            text!("Some sites of {modules} are guesses.", modules),
            text!("Add `-ddump-stg-final` to take them from the compiler."),
        ));
    }
    if let Some(modules) = modules_that(&|module| !links.sources().has_any(module.name())) {
        notices.push(Optional.notice(
            text!("No source for {modules}.", modules),
            text!("Add the `.hs` files to see them beside the Core."),
        ));
    }
    notices
}

fn of_changed_sources(links: &Links, heavy: &[CentreId]) -> Option<Notice> {
    let modules = heavy
        .iter()
        .map(|&centre| &*links.centres()[centre].module)
        .unique()
        .collect_vec();
    let sources = links.sources();
    let changed: Vec<_> = modules
        .into_par_iter()
        .filter_map(|module| sources.changed(module))
        .collect();
    Some(Mismatch.notice(
        text!(
            "The profile's lines do not match {files}, so that is another version than was built. Definitions \
             are found there by name.",
            files = some_of(changed.iter().map(|source| &source.path))?,
        ),
        text!("Add the source as it was when the program was built."),
    ))
}

fn titles(links: &Links, centres: impl Iterator<Item = CentreId>) -> Option<Text> {
    some_of(centres.map(|centre| links.centres().title(centre)))
}

fn of_centres_without_trace(links: &Links, heavy: &[CentreId]) -> Option<Notice> {
    let attribution = links.attribution();
    let is_stranger = |&id: &CentreId| {
        let centre = &links.centres()[id];
        let may_have_no_code = centre.name.starts_with("CAF") || attribution.is_call_centre(id);
        links.build().has_module(&centre.module) && !attribution.has_core(id) && !may_have_no_code
    };
    Some(Mismatch.notice(
        text!(
            "The profile charges {centres}, of which the Core has no trace. The dumps are of another build, or \
             their ticks were suppressed.",
            centres = titles(links, heavy.iter().copied().filter(is_stranger))?,
        ),
        text!("Dump the profiled build itself, without `-dsuppress-ticks` or `-dsuppress-all`."),
    ))
}

fn of_contradicted_core(links: &Links, heavy: &[CentreId]) -> Option<Notice> {
    let is_contradicted = |&centre: &CentreId| {
        let charges = links.attribution().charges(centre);
        let is_closed = charges.calls.is_empty() && !charges.calls_unknown;
        is_closed && Reconciliation::of(links, centre, &charges).is_some_and(|account| account.contradicts_core())
    };
    Some(Mismatch.notice(
        text!(
            "The profile charges {centres} with far more than this Core can allocate, so the dumps seem to be of \
             another build.",
            centres = titles(links, heavy.iter().copied().filter(is_contradicted))?,
        ),
        text!("Add the dumps of the build that was profiled."),
    ))
}

fn of_undumped_modules(links: &Links, profile: &CostProfile, heavy: &[CentreId]) -> Option<Notice> {
    let is_undumped = |&id: &CentreId| {
        let centre = &links.centres()[id];
        !links.build().has_module(&centre.module) && !links.attribution().has_core(id) && centre.source != "<built-in>"
    };
    let undumped = heavy.iter().copied().filter(is_undumped).collect_vec();
    let bytes = undumped
        .iter()
        .map(|&centre| profile.cost(centre).alloc)
        .fold(0, u64::saturating_add);
    Some(Missing.notice(
        text!(
            "No Core for {modules}, where {part} of the bytes are allocated.",
            modules = some_of(undumped.iter().map(|&centre| &links.centres()[centre].module))?,
            part = percent(share(bytes, profile.program_alloc())),
        ),
        text!("Build those packages with `{flags}` too.", flags = DUMP_FLAGS),
    ))
}
