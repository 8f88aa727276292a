//! Finds for each measurement of one run its like in the other.

use std::hash::Hash;

use foldhash::HashMap;
use itertools::Itertools;

use crate::invocation::Invocation;
use crate::paths::folder_of;
use crate::run::Run;
use crate::workloads::{Counting, Measurement};

/// A measurement with what it is recognised by.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub measurement: Measurement,
    /// Its file, below the folder that holds all the run's measurements.
    pub name: &'a str,
    pub invocation: &'a Invocation,
    /// Whether it came after others of its kind.
    pub is_addition: bool,
}

pub struct Pairing<'a> {
    pub pairs: Vec<(Known<'a>, Known<'a>)>,
    /// What has no like.
    pub base: Vec<Known<'a>>,
    pub new: Vec<Known<'a>>,
}

impl<'a> Pairing<'a> {
    /// Of the peaks, or else of the totals of allocation.
    pub fn of(base: &'a Run, new: &'a Run, of_peaks: bool) -> Self {
        let mut pairing = Self {
            pairs: Vec::new(),
            base: known(base, of_peaks),
            new: known(new, of_peaks),
        };
        let is_lone = |side: &[Known]| {
            side.iter()
                .filter(|own| !own.is_addition)
                .map(|own| own.measurement.workload)
                .all_equal()
        };
        let is_lone_workload = is_lone(&pairing.base) && is_lone(&pairing.new);

        pairing.pair_by(|own| Some((own.measurement.counting, own.name, own.invocation)));
        pairing.pair_by(|own| {
            own.invocation
                .program
                .is_some()
                .then_some((own.measurement.counting, own.invocation))
        });
        pairing.pair_by(|own| Some((own.measurement.counting, own.name)));
        // People name two builds of a program, and so their files, `old` and `new`.
        if is_lone_workload {
            pairing.pair_first_by(|own| own.measurement.counting);
            // Every breakdown is of the same heap.
            if of_peaks && pairing.pairs.is_empty() {
                pairing.pair_first_by(|_| ());
            }
        }
        pairing
            .pairs
            .sort_by_key(|(_, new)| (new.measurement.workload, new.measurement.counting != Counting::Profile));
        pairing
    }

    /// Pairs those whose key is theirs alone on either side.
    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&Known<'a>) -> Option<K>) {
        let unique = |side: &[Known<'a>]| {
            let mut places: HashMap<K, Option<usize>> = HashMap::default();
            for (index, own) in side.iter().enumerate() {
                if let Some(key) = key(own) {
                    // An addition never takes the place of a file that the run was made with.
                    let rival = places.entry(key).or_insert(Some(index));
                    if rival.is_some_and(|rival| rival != index && side[rival].is_addition == own.is_addition) {
                        *rival = None;
                    }
                }
            }
            places
        };
        let in_base = unique(&self.base);
        let found = unique(&self.new)
            .into_iter()
            .filter_map(|(key, new)| Some(((*in_base.get(&key)?)?, new?)));
        self.take(found.sorted().collect());
    }

    /// Pairs the first of each key, among the files that the runs were made with.
    fn pair_first_by<K: Hash + Eq>(&mut self, key: impl Fn(&Known<'a>) -> K) {
        let first = |side: &[Known<'a>]| -> HashMap<K, usize> {
            let originals = side.iter().enumerate().filter(|(_, own)| !own.is_addition);
            originals.rev().map(|(index, own)| (key(own), index)).collect()
        };
        let in_base = first(&self.base);
        let found = first(&self.new)
            .into_iter()
            .filter_map(|(key, new)| Some((*in_base.get(&key)?, new)));
        self.take(found.sorted().collect());
    }

    fn take(&mut self, places: Vec<(usize, usize)>) {
        let mut base = std::mem::take(&mut self.base).into_iter().map(Some).collect_vec();
        let mut new = std::mem::take(&mut self.new).into_iter().map(Some).collect_vec();
        for (in_base, in_new) in places {
            self.pairs.extend(base[in_base].take().zip(new[in_new].take()));
        }
        self.base = base.into_iter().flatten().collect();
        self.new = new.into_iter().flatten().collect();
    }
}

/// Those that the run was made with come first.
fn known(run: &Run, of_peaks: bool) -> Vec<Known<'_>> {
    let arrival = |measurement: &Measurement| run.files[measurement.file].arrival;
    let wanted = run
        .measurements()
        .filter(|own| own.counting.is_peak() == of_peaks)
        .sorted_by_key(arrival)
        .collect_vec();
    let Some(first) = wanted.first() else { return Vec::new() };

    let mut shared_folder = folder_of(run.file_name(first.file));
    for original in wanted.iter().filter(|own| arrival(own) == arrival(first)) {
        while !run.file_name(original.file).starts_with(shared_folder) {
            shared_folder = folder_of(&shared_folder[..shared_folder.len() - 1]);
        }
    }
    let describe = |&measurement: &Measurement| {
        let name = run.file_name(measurement.file);
        Known {
            measurement,
            name: name.strip_prefix(shared_folder).unwrap_or(name),
            invocation: &run.workloads()[measurement.workload].invocation,
            is_addition: arrival(&measurement) > arrival(first),
        }
    };
    wanted.iter().map(describe).collect()
}
