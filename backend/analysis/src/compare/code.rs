//! What changed in the Core.
//!
//! One definition in the source becomes a family of bindings, and a fix often turns `ok` into `$wok`.
//! So families are compared, in the clean view, which shows no uniques.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use itertools::Itertools;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};
use thunkscope_ghc_core::print::{self, Detail, Line};
use thunkscope_ghc_core::{Definition, explain, names};
use thunkscope_text::Text;

use super::centres::CentreChange;
use super::change::Side;
use super::comparison::Comparison;
use crate::Selected;
use crate::model::{Build, CentreId, Key, SiteId};

/// How many lines of one family are compared.
const MAX_LINES: usize = 2000;
const MAX_DIFF_TIME: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Default)]
pub struct SiteChanges {
    /// Sites of the base run.
    pub vanished: Vec<SiteId>,
    /// Sites of the new run.
    pub appeared: Vec<SiteId>,
}

#[derive(Debug, Clone)]
pub struct CodeChange {
    pub key: Key,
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

    /// Drops the pairs of sites that have the same key.
    fn cancel_by<K: Eq + std::hash::Hash>(&mut self, base: &Build, new: &Build, key: impl Fn(&Build, SiteId) -> K) {
        if self.vanished.is_empty() || self.appeared.is_empty() {
            return;
        }
        let mut waiting: HashMap<K, Vec<SiteId>> = HashMap::default();
        for &site in self.appeared.iter().rev() {
            waiting.entry(key(new, site)).or_default().push(site);
        }
        self.vanished
            .retain(|&site| waiting.get_mut(&key(base, site)).and_then(Vec::pop).is_none());
        self.appeared = waiting.into_values().flatten().sorted().collect();
    }
}

impl<'a> Comparison<'a> {
    fn both_have_core_of(self, module: &str) -> bool {
        self.are_alike() && self.sides().iter().all(|(_, own)| own.links.build().has_module(module))
    }

    /// Every family of the modules that both runs have: those in which most sites changed, and then by name.
    pub fn families(self) -> &'a [CodeChange] {
        self.memo.families.get_or_init(|| {
            let modules = self
                .new
                .links
                .build()
                .program
                .modules
                .iter()
                .map(|module| module.name())
                .dedup();
            let mut families = modules.flat_map(|module| self.families_in(module)).collect_vec();
            families.sort_by_key(|family| Reverse(family.sites.vanished.len() + family.sites.appeared.len()));
            families
        })
    }

    pub fn family(self, key: &Key) -> Option<CodeChange> {
        let is_it = |own: &Key| own.name == key.name && (key.package.is_none() || own.package == key.package);
        self.families_in(&key.module)
            .into_iter()
            .find(|family| is_it(&family.key))
    }

    fn families_in(self, module: &str) -> Vec<CodeChange> {
        if !self.both_have_core_of(module) {
            return Vec::new();
        }
        let mut families: BTreeMap<Key, [Vec<Definition>; 2]> = BTreeMap::new();
        for (side, own) in self.sides() {
            let build = own.links.build();
            for module in build.modules_named(module) {
                for (binding, origin) in build.program[module].origins().into_iter_enumerated() {
                    if !names::is_type_metadata(origin.name) {
                        let [base, new] = families.entry(Key::of_origin(build, module, origin)).or_default();
                        let members = if side == Side::Base { base } else { new };
                        members.push(Definition { module, binding });
                    }
                }
            }
        }
        let sites_of = |own: &Selected, members: &[Definition]| {
            members
                .iter()
                .flat_map(|&member| own.links.build().sites_of(member))
                .collect()
        };
        let change = |(key, [base, new]): (Key, [Vec<Definition>; 2])| CodeChange {
            sites: self.site_changes(sites_of(self.base, &base), sites_of(self.new, &new)),
            key,
            base,
            new,
        };
        families.into_iter().map(change).collect()
    }

    pub fn sites_of_centre(self, centre: &CentreChange) -> SiteChanges {
        if !self.both_have_core_of(&centre.key.module) {
            return SiteChanges::default();
        }
        let sites_of = |own: &Selected, ids: &[CentreId]| {
            let charged = ids.iter().flat_map(|&id| own.links.attribution().charges(id).sites);
            charged.map(|(site, _)| site).unique().collect()
        };
        self.site_changes(
            sites_of(self.base, &centre.base_ids),
            sites_of(self.new, &centre.new_ids),
        )
    }

    /// Sites that build the same object cancel out, those with the same cause first.
    fn site_changes(self, vanished: Vec<SiteId>, appeared: Vec<SiteId>) -> SiteChanges {
        let base = self.base.links.build();
        let new = self.new.links.build();
        let object = |build: &Build, site| (build.site_label(site), build.size_of(site));
        let mut changes = SiteChanges { vanished, appeared };
        changes.cancel_by(base, new, |build, site| (object(build, site), cause(build, site)));
        changes.cancel_by(base, new, object);
        changes
    }

    pub fn side_by_side(self, change: &CodeChange) -> Vec<Row> {
        let base = lines(self.base.links.build(), &change.base);
        let new = lines(self.new.links.build(), &change.new);
        // Indentation shifts whenever a `case` comes or goes, and says nothing of its own.
        let unindented = |lines: &[Line]| {
            lines
                .iter()
                .map(|line| line.to_string().trim_start().to_owned())
                .collect_vec()
        };
        let deadline = Some(Instant::now() + MAX_DIFF_TIME);
        let mut rows = Vec::new();
        for operation in
            capture_diff_slices_deadline(Algorithm::Patience, &unindented(&base), &unindented(&new), deadline)
        {
            for pair in base[operation.old_range()]
                .iter()
                .zip_longest(&new[operation.new_range()])
            {
                let (base, new) = pair.left_and_right();
                rows.push(Row {
                    base: base.cloned(),
                    new: new.cloned(),
                    is_changed: !matches!(operation, DiffOp::Equal { .. }),
                });
            }
        }
        rows
    }
}

fn cause(build: &Build, site: SiteId) -> Text {
    let (module, site) = build.site(site);
    explain::site_builds(module, site)
}

fn lines(build: &Build, family: &[Definition]) -> Vec<Line> {
    let mut lines = Vec::new();
    for &member in family {
        let module = build.module_of(member);
        let room = MAX_LINES.saturating_sub(lines.len());
        if room > 0 && module.has_core() {
            if !lines.is_empty() {
                lines.push(Line::default());
            }
            lines.extend(print::clean(module, member.binding, Detail::default(), 0..room).lines);
        }
    }
    lines
}
