//! What the ordinary build was seen to do.

use thunkscope_text::format::{bytes, count};
use thunkscope_text::{Text, text};

use crate::links::Maker;
use crate::model::{Estimate, Object, UNNAMED_CODE};
use crate::queries::profiling_cost::InOrdinaryBuild;

/// What stands for the allocation that no frame of the program led to.
pub const OUTSIDE_PROGRAM: &str = "libraries and the runtime, on no stack of the program";

/// "`THUNK_2_0` 32 B × 1.4M", or "`++` of GHC.Base".
pub fn describe_maker(maker: &Maker, estimate: Estimate) -> Text {
    match maker {
        Maker::Own { object, size, .. } => text!(
            "{object} {amount}",
            object = name_object(object),
            amount = how_many(*size, estimate)
        ),
        Maker::Library { module, name } if module.is_empty() && name.is_empty() => Text::literal(UNNAMED_CODE),
        Maker::Library { module, name } if module.is_empty() => Text::code(name),
        Maker::Library { module, name } if name.is_empty() => text!("code of {module}", module),
        Maker::Library { module, name } => text!("`{name}` of {module}", name, module),
    }
}

fn name_object(object: &Object) -> Text {
    match object.name() {
        thunkscope_formats::samples::Object::UNKNOWN_TYPE => text!("objects of no known type,"),
        name => Text::code(name),
    }
}

/// `32 B × 1.4M`.
pub fn how_many(size: Option<u64>, estimate: Estimate) -> String {
    let objects = count(two_digits(estimate.objects));
    match size {
        Some(size) => format!("{} × {objects}", bytes(size)),
        None => format!("× {objects}"),
    }
}

/// An estimate must not look as if it had been counted.
fn two_digits(number: u64) -> u64 {
    let unit = 10u64.pow(number.max(1).ilog10().saturating_sub(1));
    number.saturating_add(unit / 2) / unit * unit
}

/// For a table's cell.
pub fn name_profiling_cost(verdict: InOrdinaryBuild) -> &'static str {
    match verdict {
        InOrdinaryBuild::Real(_) => "real",
        InOrdinaryBuild::MadeByProfiling(_) => "made by profiling",
        InOrdinaryBuild::Unclear => "",
    }
}

pub fn describe_profiling_cost(verdict: InOrdinaryBuild) -> Option<Text> {
    match verdict {
        InOrdinaryBuild::Real(bytes) => Some(text!("Real: the ordinary build allocates {bytes} here.", bytes)),
        InOrdinaryBuild::MadeByProfiling(bytes) if bytes.value == 0 => {
            Some(text!("Made by profiling: no sample of the ordinary build falls here."))
        }
        InOrdinaryBuild::MadeByProfiling(bytes) => Some(text!(
            "Mostly made by profiling: the ordinary build allocates {bytes} here, callees included.",
            bytes
        )),
        InOrdinaryBuild::Unclear => None,
    }
}
