//! A figure, with what it counts and how far it can be trusted.

use std::fmt;

use serde::Serialize;
use thunkscope_text::{Text, ToText, format};
use utoipa::ToSchema;

/// In the order of importance: memory held comes before memory churned.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Bytes.
    Live,
    /// Bytes.
    Allocated,
    /// Nanoseconds of the processor.
    Time,
    Entries,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Certainty {
    Measured,
    /// Derived from a rounded percentage.
    Rounded,
    /// Estimated from samples.
    Sampled,
    /// More was measured than this figure is about, and nothing tells the parts apart.
    AtMost,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quantity {
    pub value: u64,
    pub unit: Unit,
    pub certainty: Certainty,
    /// How far the truth may lie to either side. For samples, that holds 19 times in 20.
    pub error: u64,
}

/// How to read the bare numbers of a profile or a tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Scale {
    pub unit: Unit,
    pub certainty: Certainty,
    /// How much of the unit a 1 stands for, such as the length of a tick.
    pub factor: u64,
    /// The step that figures were rounded to, or what one sample stands for.
    pub resolution: u64,
}

impl Unit {
    /// What follows a figure.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Allocated => "allocated",
            Self::Time => "of CPU time",
            Self::Entries => "entries",
        }
    }

    pub fn show(self, value: u64) -> String {
        match self {
            Self::Live | Self::Allocated => format::bytes(value),
            Self::Time => format::seconds(value as f64 / 1e9),
            Self::Entries => format::count(value),
        }
    }
}

impl Scale {
    pub fn exact(unit: Unit) -> Self {
        Self {
            unit,
            certainty: Certainty::Measured,
            factor: 1,
            resolution: 0,
        }
    }

    pub fn of(self, number: u64) -> Quantity {
        let value = number.saturating_mul(self.factor);
        let error = match self.certainty {
            Certainty::Measured | Certainty::AtMost => 0,
            Certainty::Rounded => self.resolution.div_ceil(2),
            // The number of samples that fall on one thing follows Poisson's distribution.
            Certainty::Sampled => (1.96 * (value.max(self.resolution) as f64 * self.resolution as f64).sqrt()) as u64,
        };
        Quantity {
            value,
            unit: self.unit,
            certainty: self.certainty,
            error,
        }
    }
}

impl Quantity {
    pub fn live(bytes: u64) -> Self {
        Scale::exact(Unit::Live).of(bytes)
    }

    pub fn allocated(bytes: u64) -> Self {
        Scale::exact(Unit::Allocated).of(bytes)
    }

    pub fn entries(count: u64) -> Self {
        Scale::exact(Unit::Entries).of(count)
    }

    pub fn at_most(self) -> Self {
        Self {
            certainty: Certainty::AtMost,
            ..self
        }
    }

    /// `189 MB allocated`.
    pub fn with_noun(self) -> String {
        format!("{self} {}", self.unit.noun())
    }
}

/// What was inferred never looks like what was measured.
impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mark = match self.certainty {
            Certainty::Measured => "",
            Certainty::Rounded | Certainty::Sampled => "≈ ",
            Certainty::AtMost => "up to ",
        };
        write!(out, "{mark}{}", self.unit.show(self.value))
    }
}

impl ToText for Quantity {
    fn to_text(&self) -> Text {
        self.to_string().into()
    }
}
