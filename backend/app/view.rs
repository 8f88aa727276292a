//! Which profile, heap, sample or tree of a run a page or an export is of.

use serde::Deserialize;
use thunkscope_analysis::queries::{CallTree, TreeQuery, Weight};
use thunkscope_analysis::{LinkedHeap, LinkedProfile, Run};
use thunkscope_formats::Breakdown;

use crate::query::Params;
use crate::render::chart::Mode;
use crate::render::flame::Unit;

#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    #[error("{0}")]
    Lacking(String),
    #[error("a parameter is malformed: {0}")]
    Malformed(#[from] serde_urlencoded::de::Error),
}

/// A run and the parameters that pick one view of it, from an address or from flags.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub run: &'a Run,
    pub params: &'a Params,
}

/// A call tree with what its figures mean.
pub struct Stacks<'a> {
    pub tree: CallTree<'a>,
    pub query: TreeQuery,
    pub unit: Unit,
    pub title: String,
}

#[derive(Deserialize)]
struct Style {
    #[serde(default)]
    mode: Mode,
}

impl<'a> View<'a> {
    /// The one named by `profile`, or else the one that leads.
    pub fn profile(self) -> Result<&'a LinkedProfile, ViewError> {
        let lacking = "there is no cost-centre profile; build with `-prof -fprof-auto` and run with `+RTS -P`";
        let Some(name) = self.params.get("profile") else {
            return self
                .run
                .cost_profiles()
                .next()
                .ok_or_else(|| ViewError::Lacking(lacking.to_owned()));
        };
        let named = self
            .run
            .cost_profiles()
            .find(|linked| self.run.file_name(linked.file) == name);
        named.ok_or_else(|| ViewError::Lacking(format!("there is no cost-centre profile `{name}`")))
    }

    /// The one named by `heap`, as a file or as a flag such as `hT`; or else the first.
    pub fn heap(self) -> Result<&'a LinkedHeap, ViewError> {
        let Some(name) = self.params.get("heap") else {
            return self
                .run
                .heaps
                .first()
                .ok_or_else(|| ViewError::Lacking("there is no heap profile; run with `+RTS -hT`".to_owned()));
        };
        let by_file = self
            .run
            .heaps
            .iter()
            .find(|linked| self.run.file_name(linked.file) == name);
        let by_flag = || {
            self.run
                .heaps
                .iter()
                .find(|linked| linked.heap.breakdown.flag()[1..] == *name.trim_start_matches('-'))
        };
        by_file
            .or_else(by_flag)
            .ok_or_else(|| ViewError::Lacking(format!("there is no heap profile `{name}`")))
    }

    pub fn mode(self) -> Result<Mode, ViewError> {
        Ok(self.params.read::<Style>()?.mode)
    }

    /// The sample nearest to `at` seconds; the largest for `at=peak`, or without `at`.
    pub fn sample(self, linked: &'a LinkedHeap) -> Result<usize, ViewError> {
        let samples = linked.heap.samples().iter().enumerate();
        let found = match self.params.get("at").and_then(|at| at.parse::<f64>().ok()) {
            Some(at) => samples.min_by(|(_, a), (_, b)| (a.seconds - at).abs().total_cmp(&(b.seconds - at).abs())),
            None => samples.rev().max_by_key(|(_, sample)| sample.total),
        };
        found.map(|(index, _)| index).ok_or_else(|| {
            ViewError::Lacking("the heap profile has no samples; sample more often, with `+RTS -i0.001`".to_owned())
        })
    }

    /// The cost-centre tree or, with `at`, the live heap of one `-hc` sample.
    pub fn stacks(self) -> Result<Stacks<'a>, ViewError> {
        let query: TreeQuery = self.params.read()?;
        if self.params.get("at").is_none() {
            let linked = self.profile()?;
            let query = match self.params.get("weight") {
                _ if linked.profile.has_alloc() => query,
                None | Some("time") if linked.profile.total_ticks > 0 => TreeQuery {
                    weight: Weight::Time,
                    ..query
                },
                _ => {
                    return Err(ViewError::Lacking(
                        "an eventlog's stacks have only the time samples of `+RTS -l -p`; add the `.prof` for more"
                            .to_owned(),
                    ));
                }
            };
            let (tree, unit) = (
                CallTree::of_profile(self.run, linked, query.weight).reshaped(&query),
                Unit::of(query.weight, &linked.profile),
            );
            return Ok(Stacks {
                tree,
                query,
                unit,
                title: linked.profile.command.clone(),
            });
        }
        let linked = Some(self.heap()?).filter(|linked| linked.heap.breakdown == Breakdown::CostCentre);
        let linked =
            linked.ok_or_else(|| ViewError::Lacking("stacks of live bytes need a `+RTS -hc` profile".to_owned()))?;
        let (sample, query) = (
            &linked.heap.samples()[self.sample(linked)?],
            TreeQuery {
                weight: Default::default(),
                ..query
            },
        );
        let title = format!("{} at {:.3} s", linked.heap.command, sample.seconds);
        Ok(Stacks {
            tree: CallTree::of_sample(self.run, linked, sample).reshaped(&query),
            query,
            unit: Unit::LiveBytes,
            title,
        })
    }
}
