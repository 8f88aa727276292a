//! What the rules on the live heap share: the heap by family, and who allocated what is in it.

use std::cmp::Reverse;

use index_vec::IndexVec;
use itertools::Itertools;
use thunkscope_formats::{BandId, Breakdown, DescriptionLabel, Sample};
use thunkscope_ghc_core::explain::{ClosureType, Family};

use super::{Certainty, Finding, Quantity, Stake, deep_recursion, retention, thunk_leak};
use crate::links::CentreRef;
use crate::run::{HeapId, LinkedHeap, Run, SiteId};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Matter {
    /// With those that are being evaluated.
    Thunks,
    Stack,
    /// Constructors, arrays and functions.
    Data,
    Unknown,
}

/// A heap profile whose bands can be told apart by [`Matter`].
pub struct Census<'a> {
    pub run: &'a Run,
    pub id: HeapId,
    pub linked: &'a LinkedHeap,
    matter: IndexVec<BandId, Matter>,
    /// For each sample, its bytes of each matter.
    bytes: Vec<[u64; 4]>,
}

pub fn find(run: &Run) -> Vec<Finding> {
    let Some(census) = Census::of(run) else {
        return retention::of_unknown_matter(run).into_iter().collect();
    };
    let leak = thunk_leak::find(&census);
    // Forcing a leak is what fills the stack, and the leak's thunks are what hold the data.
    let stack = deep_recursion::find(&census).filter(|_| leak.is_none());
    let is_separate = |data: &Finding| {
        leak.iter()
            .chain(&stack)
            .all(|other| data.stake.bytes > 10 * other.stake.bytes)
    };
    let data = retention::find(&census).filter(is_separate);
    [leak, stack, data].into_iter().flatten().collect()
}

pub fn live_stake(bytes: u64) -> Stake {
    Stake {
        bytes,
        quantity: Quantity::Live,
        certainty: Certainty::Measured,
    }
}

impl<'a> Census<'a> {
    fn of(run: &'a Run) -> Option<Self> {
        let linked = [Breakdown::ClosureType, Breakdown::InfoTable, Breakdown::Description]
            .into_iter()
            .filter_map(|breakdown| run.heap_by(breakdown));
        linked.map(|linked| Self::new(run, linked)).find(|census| {
            let (sample, unknown) = census.peak_of(Matter::Unknown);
            2 * unknown < sample.total.max(census.linked.heap.peak())
        })
    }

    fn new(run: &'a Run, linked: &'a LinkedHeap) -> Self {
        let matter: IndexVec<BandId, Matter> = linked
            .heap
            .labels()
            .indices()
            .map(|band| matter(run, linked, band))
            .collect();
        let sum = |sample| {
            let mut bytes = [0u64; 4];
            linked.heap.cells(sample).for_each(|(band, own)| {
                bytes[matter[band] as usize] = bytes[matter[band] as usize].saturating_add(own)
            });
            bytes
        };
        let bytes = linked.heap.samples().iter().map(sum).collect();
        Self {
            run,
            id: run.heap_id(linked),
            linked,
            matter,
            bytes,
        }
    }

    pub fn series(&self, matter: Matter) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + Clone {
        self.bytes.iter().map(move |bytes| bytes[matter as usize])
    }

    pub fn peak_of(&self, matter: Matter) -> (&'a Sample, u64) {
        let (index, bytes) = self
            .series(matter)
            .enumerate()
            .rev()
            .max_by_key(|&(_, bytes)| bytes)
            .unwrap_or_default();
        (&self.linked.heap.samples()[index], bytes)
    }

    /// The bands that make up a tenth or more of a matter at its peak, the largest first.
    pub fn main_bands(&self, matter: Matter) -> Vec<BandId> {
        let (sample, bytes) = self.peak_of(matter);
        let cells = self
            .linked
            .heap
            .cells(sample)
            .filter(|&(band, own)| self.matter[band] == matter && own >= bytes / 10);
        cells
            .sorted_by_key(|&(_, own)| Reverse(own))
            .map(|(band, _)| band)
            .collect()
    }

    /// The centre that allocated what is in `bands`, and its sites that can have built it.
    pub fn blame(&self, bands: &[BandId]) -> Blame {
        let run = self.run;
        let holders = largest_holders(run);
        if holders.is_empty()
            && let Some(blame) = bands
                .first()
                .and_then(|&band| self.blame_by_info_tables(self.matter[band]))
        {
            return blame;
        }
        let candidates: Vec<SiteId> = bands
            .iter()
            .flat_map(|&band| run.band_links(self.linked, band).sites)
            .unique()
            .collect();
        let matching = |centre: &CentreRef| {
            let own: foldhash::HashSet<SiteId> =
                run.charges_of(centre).sites.into_iter().map(|(site, _)| site).collect();
            candidates
                .iter()
                .copied()
                .filter(|site| own.contains(site))
                .collect::<Vec<_>>()
        };
        let chosen = holders
            .iter()
            .find(|holder| !matching(&holder.centre).is_empty())
            .or(holders.first());
        match chosen {
            Some(holder) => Blame {
                sites: matching(&holder.centre),
                centre: Some(holder.centre.clone()),
                band: Some(holder.band),
                is_measured: true,
            },
            None => {
                let payers = run.links_of_sites(candidates.clone()).centres;
                let centre = payers.first().cloned();
                Blame {
                    sites: centre.as_ref().map_or_else(|| candidates.clone(), matching),
                    centre,
                    band: None,
                    is_measured: false,
                }
            }
        }
    }

    /// A `-hi` profile names the very sites, if its tables cover most of the matter.
    fn blame_by_info_tables(&self, matter: Matter) -> Option<Blame> {
        let tables = Self::new(self.run, self.run.heap_by(Breakdown::InfoTable)?);
        let bands =
            Some(tables.main_bands(matter)).filter(|_| 2 * tables.peak_of(matter).1 >= self.peak_of(matter).1)?;
        let sites = bands
            .iter()
            .flat_map(|&band| self.run.band_links(tables.linked, band).sites)
            .unique()
            .collect();
        Some(Blame {
            centre: None,
            sites,
            band: Some((tables.id, *bands.first()?)),
            is_measured: true,
        })
    }

    pub fn evidence(&self, bands: &[BandId], blame: &Blame) -> Vec<(HeapId, BandId)> {
        bands
            .iter()
            .map(|&band| (self.id, band))
            .chain(blame.band)
            .unique()
            .collect()
    }
}

pub struct Blame {
    pub centre: Option<CentreRef>,
    pub sites: Vec<SiteId>,
    pub band: Option<(HeapId, BandId)>,
    /// Whether a `-hc` or `-hi` profile shows the culprit, or it is only the likeliest candidate.
    pub is_measured: bool,
}

impl Blame {
    /// A sentence on who built the objects, or nothing.
    pub fn describe(&self, run: &Run) -> String {
        let bindings = self
            .sites
            .iter()
            .map(|&site| format!("`{}`", run.bare_name(run.definition_of(site))))
            .unique();
        match (&self.centre, self.is_measured) {
            (Some(centre), true) => format!(
                " `{}` allocated them{}.",
                run.centre_name(centre),
                if self.sites.is_empty() && !run.program.modules.is_empty() {
                    ", in a function that it calls"
                } else {
                    ""
                }
            ),
            (Some(centre), false) => {
                format!(
                    " The likeliest source is `{}`; `+RTS -hc` would settle that.",
                    run.centre_name(centre)
                )
            }
            (None, true) if let Some((heap, band)) = self.band => {
                format!(" The largest part is `{}`.", run.band_name(&run.heaps[heap], band))
            }
            (None, _) if self.sites.is_empty() => String::new(),
            (None, _) => format!(
                " Objects of that kind are built in {}.",
                crate::format::listing(bindings, 3)
            ),
        }
    }
}

pub struct Holder {
    pub centre: CentreRef,
    pub band: (HeapId, BandId),
}

/// The centres of the `-hc` bands that reach a quarter of the largest, which comes first.
pub fn largest_holders(run: &Run) -> Vec<Holder> {
    let Some(linked) = run.heap_by(Breakdown::CostCentre) else {
        return Vec::new();
    };
    let peaks = linked.heap.peaks();
    let holder = |band| {
        Some(Holder {
            centre: run.band_links(linked, band).centres.pop()?,
            band: (run.heap_id(linked), band),
        })
    };
    // The stack itself is charged to SYSTEM or MAIN.
    let is_code = |holder: &Holder| !matches!(&*run.centre_name(&holder.centre), "SYSTEM" | "MAIN" | "PINNED");
    let mut holders: Vec<Holder> = linked
        .heap
        .bands()
        .sorted_by_key(|&band| Reverse(peaks[band]))
        .take(12)
        .filter_map(holder)
        .filter(is_code)
        .collect();
    let largest = holders.first().map_or(0, |first| peaks[first.band.1]);
    holders.retain(|holder| peaks[holder.band.1] >= (largest / 4).max(linked.heap.peak() / 50));
    holders
}

fn matter(run: &Run, linked: &LinkedHeap, band: BandId) -> Matter {
    let label = &linked.heap.labels()[band];
    let of_family = |family| match family {
        Family::Thunk => Matter::Thunks,
        Family::Stack => Matter::Stack,
        _ => Matter::Data,
    };
    match run.closure_type_of_band(linked, band) {
        Some(ClosureType { name: "BLACKHOLE", .. }) => Matter::Thunks,
        Some(closure_type) => of_family(closure_type.family),
        None if linked.heap.breakdown == Breakdown::InfoTable => Matter::Unknown,
        None if DescriptionLabel::parse(label).is_none() => Matter::Data,
        None => {
            let families = run
                .band_links(linked, band)
                .sites
                .into_iter()
                .map(|site| Family::of(run.site(site).1.shape.closure_type));
            families.map(of_family).all_equal_value().unwrap_or(Matter::Unknown)
        }
    }
}
