//! Sets the bytes that GHC measured for a cost centre beside what its sites can allocate.

use itertools::Itertools;
use thunkscope_formats::Cost;
use thunkscope_ghc_core::inspect::{ByteRange, CentreCode};

use crate::links::{Charges, Evidence, Links};
use crate::model::{Build, CentreId, Certainty, Scale, SiteId};

#[derive(Debug, Clone)]
pub struct Reconciliation {
    pub measured: Cost,
    pub scale: Scale,
    /// What the centre's sites allocate for one entry.
    pub per_entry: ByteRange,
    /// Whether code that is not in the run, or is not known until run time, also allocates here.
    pub is_open: bool,
    /// Known where nothing else can explain the bytes.
    pub objects: Option<Objects>,
    /// How many objects its sites built, if ticky counted every one.
    pub counted: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Objects {
    pub count: u64,
    pub size: u64,
}

impl Reconciliation {
    /// `None` without Core for the centre, or bytes to account for.
    pub fn of(links: &Links, centre: CentreId, charges: &Charges) -> Option<Self> {
        let profile = links.alloc_profile()?;
        if charges.bindings.is_empty() {
            return None;
        }
        let measured = profile.cost(centre);
        let mut per_entry = bytes_per_entry(links, centre, charges);
        let least = per_entry.least.saturating_mul(measured.entries);
        // The Core says more than was measured, so an entry is not what it was taken to be.
        if least > measured.alloc.saturating_add(measured.alloc / 100) {
            per_entry.least = 0;
        }
        let mut account = Self {
            measured,
            scale: profile.alloc_scale(),
            per_entry,
            is_open: charges.calls_unknown || !charges.calls.is_empty() || charges.is_shared,
            objects: None,
            counted: counted_objects(links, charges),
        };
        account.objects = account.forced_objects(links.build(), charges);
        Some(account)
    }

    /// The bytes that the sites cannot have allocated. `None` if they can allocate any amount.
    pub fn unexplained(&self) -> Option<u64> {
        let most = self.per_entry.most?.saturating_mul(self.measured.entries);
        Some(self.measured.alloc.saturating_sub(most))
    }

    /// Whether most of the bytes come from code that this Core does not have. The runtime charges a
    /// centre only with the odd partial application; growing the stack costs it nothing.
    pub fn contradicts_core(&self) -> bool {
        const MIN_BYTES: u64 = 1_000_000;
        let least_doubtless = MIN_BYTES.max(self.measured.alloc / 4 * 3) + self.scale.resolution;
        !self.is_open && self.measured.entries > 0 && self.unexplained().is_some_and(|rest| rest > least_doubtless)
    }

    /// The most that some of the centre's sites can have allocated.
    pub fn bound(&self, build: &Build, sites: &[SiteId]) -> u64 {
        let Some(most) = self.per_entry.most else {
            return self.measured.alloc;
        };
        let size: u64 = sites.iter().filter_map(|&site| build.size_of(site)).sum();
        size.min(most)
            .saturating_mul(self.measured.entries)
            .min(self.measured.alloc)
    }

    /// Sites that can run any number of times would explain any bytes at all, so they force nothing.
    fn forced_objects(&self, build: &Build, charges: &Charges) -> Option<Objects> {
        let unexplained = self.unexplained()?;
        let sure_size = |site: SiteId| match build.site(site).1.doubt {
            None => build.size_of(site),
            Some(_) => None,
        };
        let size = charges.site_ids().map(sure_size).all_equal_value().ok()??;
        let leave_no_room = self.per_entry.most == Some(self.per_entry.least) && unexplained == 0;
        let are_all_there_is = !self.is_open && unexplained <= self.measured.alloc / 100;
        let is_exact = self.scale.certainty == Certainty::Measured;
        let is_forced = is_exact && self.measured.alloc >= size && (leave_no_room || are_all_there_is);
        is_forced.then(|| Objects {
            count: self.measured.alloc / size,
            size,
        })
    }
}

fn bytes_per_entry(links: &Links, centre: CentreId, charges: &Charges) -> ByteRange {
    let attribution = links.attribution();
    let label = &links.centres()[centre].name;
    let by_name = charges
        .bindings
        .iter()
        .filter(|(_, evidence)| *evidence == Evidence::Name);
    let code = CentreCode {
        label,
        bindings: charges.definitions().collect(),
        named: by_name.map(|&(definition, _)| definition).collect(),
        sites: charges.site_ids().map(|site| links.build().locate(site)).collect(),
        namesakes: attribution.namesakes(centre, label),
        is_charged_to_callers: &|definition| attribution.is_charged_to_callers(definition),
    };
    code.bytes_per_entry(&links.build().program)
}

fn counted_objects(links: &Links, charges: &Charges) -> Option<u64> {
    let counts: Vec<u64> = charges
        .site_ids()
        .map(|site| Some(links.counted(site)?.objects))
        .collect::<Option<_>>()?;
    counts.into_iter().reduce(u64::saturating_add)
}
