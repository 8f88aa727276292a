//! The ways to have a value evaluated when it is made, which several kinds of finding share.

use itertools::Itertools;
use thunkscope_ghc_core::inspect::{DataConstructor, Function, Usage};
use thunkscope_text::{Text, listing, listing_of_code, text};

use super::source_edits::{self, BangedEquations, Edit, StrictFields};
use crate::links::Links;
use crate::model::SiteId;

#[derive(Debug, Clone)]
pub enum Remedy {
    StrictFields {
        constructor: String,
        /// Counted from 0.
        indices: Vec<usize>,
        in_source: Option<StrictFields>,
    },
    StrictResult {
        function: String,
    },
    StrictArguments {
        count: usize,
        /// A pattern under which the function leaves them unused.
        ignoring_case: Option<String>,
        equations: BangedEquations,
    },
    StrictAccumulator,
    StrictMap,
    StrictTuple,
    StrictElements,
    StrictWrapper {
        constructor: String,
    },
    StrictReference,
    StrictStore,
    Evaluate,
}

/// Where a site's object goes. The source may tell what a worker returns, where the Core does not.
pub(super) fn usage(links: &Links, id: SiteId) -> Usage<'_> {
    let build = links.build();
    let (home, _) = build.locate(id);
    let (module, site) = build.site(id);
    let usage = build.program.usage(home, site);
    if let Usage::ResultField { function, index } = usage
        && let Some(source) = links.sources().of_module(module.name())
        && let [definition] = source.syntax().definitions_at_path(function)[..]
        && let Some(signature) = &definition.signature
        && let Some(field) = build.program.field_of_result(home, signature, index)
    {
        return field;
    }
    usage
}

impl Remedy {
    /// For thunks that these sites build. The first site decides.
    pub(super) fn for_thunks(links: &Links, sites: &[SiteId]) -> Option<Self> {
        let first = *sites.first()?;
        Some(match usage(links, first) {
            Usage::Field {
                constructor,
                is_own: true,
                ..
            } => Self::strict_fields(links, &constructor, sites),
            Usage::Field { constructor, .. } => match &*constructor.name {
                "Bin" | "Tip" | "Leaf" | "L" => Self::StrictMap,
                ":" => Self::StrictElements,
                tuple if tuple.starts_with("(,") => Self::StrictTuple,
                unboxed if unboxed.starts_with('(') => Self::Evaluate,
                _ => Self::StrictWrapper {
                    constructor: constructor.name,
                },
            },
            Usage::LoopArgument { function, index } => Self::strict_arguments(links, first, function, &[index]),
            Usage::ResultField { function, .. } => Self::StrictResult {
                function: function.to_owned(),
            },
            Usage::Argument { callee: "writeMutVar#" } => Self::StrictReference,
            Usage::Argument {
                callee: "putMVar#" | "writeTVar#" | "writeArray#" | "writeSmallArray#",
            } => Self::StrictStore,
            Usage::Argument { .. } | Usage::Other => Self::Evaluate,
        })
    }

    /// For the fields of `constructor` that any of these sites go into.
    pub(super) fn strict_fields(links: &Links, constructor: &DataConstructor, sites: &[SiteId]) -> Self {
        let index_of = |&site: &SiteId| match usage(links, site) {
            Usage::Field {
                constructor: own,
                index,
                ..
            } if own == *constructor => Some(index),
            _ => None,
        };
        let indices = sites.iter().filter_map(index_of).sorted().dedup().collect_vec();
        Self::StrictFields {
            constructor: constructor.name.clone(),
            in_source: source_edits::strict_fields(links, constructor, &indices),
            indices,
        }
    }

    /// For the arguments of the loop that `site` is in.
    pub(super) fn strict_arguments(links: &Links, site: SiteId, function: Function, arguments: &[usize]) -> Self {
        let positions = arguments
            .iter()
            .filter_map(|&index| function.written_position(index))
            .collect_vec();
        let ignoring_case = function.ignoring_case(arguments);
        match source_edits::banged_equations(links, site, function, &positions, ignoring_case.as_ref()) {
            Some(equations) => Self::StrictArguments {
                count: positions.len(),
                ignoring_case: ignoring_case.map(|case| case.pattern),
                equations,
            },
            None => Self::StrictAccumulator,
        }
    }

    pub fn edits(&self) -> &[Edit] {
        match self {
            Self::StrictFields {
                in_source: Some(fields),
                ..
            } => &fields.edits,
            Self::StrictArguments { equations, .. } => &equations.edits,
            _ => &[],
        }
    }

    pub fn describe(&self) -> Text {
        match self {
            Self::StrictFields {
                constructor,
                in_source: Some(fields),
                ..
            } if !fields.names.is_empty() => text!(
                "Make them strict in the declaration of `{constructor}`: `{fields}`.",
                constructor,
                fields = fields.declarations.join(", "),
            ),
            Self::StrictFields { constructor, .. } => text!(
                "Put a `!` before the type of {fields} in the declaration of `{constructor}`.",
                fields = self.name_fields().unwrap_or_default(),
                constructor,
            ),
            Self::StrictResult { function } => text!(
                "Make the fields of the type that `{function}` returns strict; if it is a tuple, use a record with \
                 strict fields.",
                function
            ),
            Self::StrictArguments {
                count,
                ignoring_case,
                equations,
            } => {
                let them = if *count == 1 { "it" } else { "them" };
                let mut advice = Text::default();
                if let Some(pattern) = ignoring_case {
                    advice.push(text!("The `{pattern}` case ignores {them}.", pattern, them));
                }
                let equations = listing_of_code(equations.left_sides.iter().map(|left| format!("{left} = …")), 3);
                advice.push_sentence(text!("Make {them} strict: {equations}.", them, equations));
                advice
            }
            Self::StrictAccumulator => text!(
                "Make the loop's accumulator strict: use `foldl'` or `modify'`, or put a bang on it in every \
                 equation. That forces only its outermost constructor, so a tuple or record needs bangs on its \
                 fields too."
            ),
            Self::StrictMap => text!(
                "The lazy map stores values unevaluated. Import its `.Strict` module instead, such as \
                 `Data.Map.Strict`."
            ),
            Self::StrictTuple => text!(
                "Forcing a tuple does not force what is in it. Put bangs on its components where it is taken \
                 apart, as in `(!a, !b)`, or use a record with strict fields."
            ),
            Self::StrictElements => {
                text!("Evaluate each element before it goes into the list, with `seq` or a bang pattern.")
            }
            Self::StrictWrapper { constructor } => {
                text!(
                    "Evaluate the value before wrapping it: `{constructor} $! value`.",
                    constructor
                )
            }
            Self::StrictReference => text!(
                "The reference is given an unevaluated value. Use `modifyIORef'` or `modifySTRef'`, or write with `$!`."
            ),
            Self::StrictStore => text!(
                "The value is stored unevaluated. Store it with `$!`, or use the strict variant, such as `modifyTVar'`."
            ),
            Self::Evaluate => text!(
                "Evaluate the value where it is made, with a bang pattern or `$!`; for a fold or a state update, \
                 use `foldl'` or `modify'`."
            ),
        }
    }

    /// "the fields `a` and `b`", or "fields 1 and 2" where they have no names.
    pub(super) fn name_fields(&self) -> Option<Text> {
        let Self::StrictFields { indices, in_source, .. } = self else {
            return None;
        };
        let noun = if indices.len() == 1 { "field" } else { "fields" };
        Some(match in_source {
            Some(fields) if !fields.names.is_empty() => {
                text!("the {noun} {names}", noun, names = listing_of_code(&fields.names, 6))
            }
            _ => {
                let numbers = listing(indices.iter().map(|index| (index + 1).to_string()), 6);
                text!("{noun} {numbers}", noun, numbers)
            }
        })
    }
}
