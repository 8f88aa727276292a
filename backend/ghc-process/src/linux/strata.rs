//! Chooses the words to sample.
//!
//! Allocated words are laid end to end and cut into strata. One word of each is chosen at random,
//! and stands for the whole stratum. So every word counts once in expectation, whatever the
//! strata's lengths and the program's rhythm, and totals are far closer than with independent draws.

/// What some sampled words stand for.
#[derive(Debug, Clone, Copy, Default)]
pub struct Weight {
    pub words: u64,
    /// In words squared. That of independent draws, which is an upper bound.
    pub variance: f64,
}

#[derive(Debug, Clone)]
pub struct Strata {
    point: u64,
    /// Of the stratum that holds `point`.
    end: u64,
    length: u64,
}

impl Strata {
    /// The first word is a stratum of its own.
    pub fn new() -> Self {
        Self {
            point: 0,
            end: 1,
            length: 1,
        }
    }

    /// The position of the next word to sample.
    pub fn point(&self) -> u64 {
        self.point
    }

    /// Passes all points before `position`. Further strata are `length` words long.
    pub fn take_before(&mut self, position: u64, length: u64) -> Weight {
        let mut weight = Weight::default();
        while self.point < position {
            weight.words += self.length;
            weight.variance += (self.length as f64).powi(2);

            // Wherever their points might fall, strata that are passed whole count in full.
            let whole = position.saturating_sub(self.end) / length * length;
            weight.words += whole;

            let start = self.end + whole;
            self.point = start + fastrand::u64(..length);
            self.end = start + length;
            self.length = length;
        }
        weight
    }

    /// Renumbers the positions, so that `old` becomes `new`. No point may be left before `old`.
    pub fn shift(&mut self, old: u64, new: u64) {
        self.point = self.point - old + new;
        self.end = self.end - old + new;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_in_a_fixed_rhythm_get_their_shares() {
        fastrand::seed(1);
        let mut strata = Strata::new();
        let mut small = 0;
        let mut large = 0;
        for round in 0..1_000_000 {
            // Multiples of the rhythm, which a fixed stride would lock onto.
            let length = 100 * (1 + round / 250_000);
            small += strata.take_before(round * 10 + 3, length).words;
            large += strata.take_before(round * 10 + 10, length).words;
        }
        assert!(small.abs_diff(3_000_000) < 90_000, "{small}");
        assert!((small + large).abs_diff(10_000_000) <= 400);
    }

    #[test]
    fn a_huge_object_is_measured_almost_exactly() {
        let weight = Strata::new().take_before(1 << 36, 100);
        assert!(weight.words.abs_diff(1 << 36) <= 100);
        assert!(weight.variance.sqrt() < 200.0);
    }
}
