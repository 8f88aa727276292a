//! What changed in the Core.
//!
//! One definition in the source becomes a family of bindings, and a fix often turns `ok` into `$wok`.
//! So families are compared, in the clean view, which shows no uniques.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};
use thunkscope_ghc_core::print::{self, Detail, Line};
use thunkscope_ghc_core::syntax::Language;
use thunkscope_ghc_core::{Definition, names};

use super::{CentreChange, Comparison};
use crate::queries::origins;
use crate::run::{CentreId, Run, SiteId};

/// How many lines of one family are compared.
const MAX_LINES: usize = 2000;

#[derive(Debug, Clone, Default)]
pub struct SiteChanges {
    /// Sites of the base run.
    pub vanished: Vec<SiteId>,
    /// Sites of the new run.
    pub appeared: Vec<SiteId>,
}

#[derive(Debug, Clone)]
pub struct CodeChange {
    pub module: String,
    pub name: String,
    pub base: Vec<Definition>,
    pub new: Vec<Definition>,
    pub sites: SiteChanges,
}

/// One line of the side-by-side view. A side is `None` where only the other has a line.
pub struct Row {
    pub base: Option<Line>,
    pub new: Option<Line>,
    pub is_changed: bool,
}

impl SiteChanges {
    pub fn is_empty(&self) -> bool {
        self.vanished.is_empty() && self.appeared.is_empty()
    }
}

fn family_name((instance, name): (&str, &str)) -> String {
    if instance.is_empty() {
        name.to_owned()
    } else {
        format!("{instance}.{name}")
    }
}

fn sites_of(run: &Run, family: &[Definition]) -> Vec<SiteId> {
    family
        .iter()
        .flat_map(|member| {
            run.program[member.module]
                .sites_of(member.binding)
                .map(|site| run.site_id(member.module, site))
        })
        .collect()
}

fn lines(run: &Run, family: &[Definition]) -> Vec<Line> {
    let mut lines = Vec::new();
    for &Definition { module, binding } in family {
        let (module, window) = (&run.program[module], 0..MAX_LINES.saturating_sub(lines.len()));
        lines.extend((!lines.is_empty() && !window.is_empty()).then(Line::default));
        if module.dump.language == Language::Core && !window.is_empty() {
            lines.extend(print::clean(module, binding, Detail::default(), window).lines);
        }
    }
    lines
}

impl Comparison<'_> {
    /// Every family of the modules that both runs have: those in which most sites changed, and then by name.
    pub fn families(self) -> Arc<Vec<CodeChange>> {
        self.new.compared.families.get_or(self.base.compared.serial, || {
            let modules = self.new.program.modules.iter().map(|module| module.name()).dedup();
            let mut families: Vec<_> = modules.flat_map(|module| self.families_in(module)).collect();
            families.sort_by_key(|family| Reverse(family.sites.vanished.len() + family.sites.appeared.len()));
            families
        })
    }

    pub fn family(self, module: &str, name: &str) -> Option<CodeChange> {
        self.families_in(module).into_iter().find(|family| family.name == name)
    }

    fn families_in(self, module: &str) -> Vec<CodeChange> {
        let mut families: BTreeMap<(&str, &str), [Vec<Definition>; 2]> = BTreeMap::new();
        for (side, (run, other)) in [(self.base, self.new), (self.new, self.base)].into_iter().enumerate() {
            for id in run
                .modules_named(module)
                .filter(|_| other.modules_named(module).next().is_some())
            {
                let members = run.program[id]
                    .dump
                    .tree
                    .bindings
                    .indices()
                    .zip(origins(&run.program[id]));
                for (binding, origin) in members.filter(|(_, (_, name))| !names::is_type_metadata(name)) {
                    families.entry(origin).or_default()[side].push(Definition { module: id, binding });
                }
            }
        }
        let change = |(origin, [base, new]): (_, [Vec<Definition>; 2])| {
            let sites = self.site_changes(sites_of(self.base, &base), sites_of(self.new, &new));
            CodeChange {
                module: module.to_owned(),
                name: family_name(origin),
                base,
                new,
                sites,
            }
        };
        families.into_iter().map(change).collect()
    }

    /// The family that a binding of either run belongs to.
    pub fn family_of(run: &Run, definition: Definition) -> String {
        family_name(origins(&run.program[definition.module])[definition.binding.index()])
    }

    pub fn sites_of_centre(self, centre: &CentreChange) -> SiteChanges {
        let has_core = |run: &Run| run.modules_named(&centre.module).next().is_some();
        let sites = |run: &Run, ids: &[CentreId]| {
            ids.iter()
                .flat_map(|&id| run.charges(id).sites)
                .map(|(site, _)| site)
                .collect()
        };
        if has_core(self.base) && has_core(self.new) {
            self.site_changes(sites(self.base, &centre.base_ids), sites(self.new, &centre.new_ids))
        } else {
            SiteChanges::default()
        }
    }

    /// Sites that build the same object cancel out, those with the same cause first.
    fn site_changes(self, base: Vec<SiteId>, new: Vec<SiteId>) -> SiteChanges {
        let mut changes = SiteChanges {
            vanished: base,
            appeared: new,
        };
        for with_cause in [true, false] {
            if changes.vanished.is_empty() || changes.appeared.is_empty() {
                break;
            }
            let key = |run: &Run, id: SiteId| {
                let (module, site) = run.site(id);
                (
                    run.site_label(id),
                    site.shape.bytes,
                    with_cause.then(|| thunkscope_ghc_core::explain::site_builds(module, site)),
                )
            };
            let mut waiting: foldhash::HashMap<_, Vec<SiteId>> = foldhash::HashMap::default();
            changes
                .appeared
                .iter()
                .rev()
                .for_each(|&id| waiting.entry(key(self.new, id)).or_default().push(id));
            changes
                .vanished
                .retain(|&id| waiting.get_mut(&key(self.base, id)).and_then(Vec::pop).is_none());
            changes.appeared = waiting.into_values().flatten().collect();
            changes.appeared.sort_unstable();
        }
        changes
    }

    pub fn side_by_side(self, change: &CodeChange) -> Vec<Row> {
        let (base, new) = (lines(self.base, &change.base), lines(self.new, &change.new));
        // Indentation shifts whenever a `case` comes or goes, and says nothing of its own.
        let text = |lines: &[Line]| {
            lines
                .iter()
                .map(|line| line.to_string().trim_start().to_owned())
                .collect::<Vec<_>>()
        };
        let deadline = std::time::Instant::now() + std::time::Duration::from_millis(200);
        let mut rows = Vec::new();
        for operation in capture_diff_slices_deadline(Algorithm::Patience, &text(&base), &text(&new), Some(deadline)) {
            let (old_lines, new_lines) = (&base[operation.old_range()], &new[operation.new_range()]);
            let is_changed = !matches!(operation, DiffOp::Equal { .. });
            rows.extend((0..old_lines.len().max(new_lines.len())).map(|at| Row {
                base: old_lines.get(at).cloned(),
                new: new_lines.get(at).cloned(),
                is_changed,
            }));
        }
        rows
    }
}
