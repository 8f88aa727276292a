//! Fixes for thunks, in terms of the user's own source.

use itertools::Itertools;
use thunkscope_ghc_core::Module;
use thunkscope_ghc_core::layout::Field;
use thunkscope_ghc_core::syntax::{BinderId, Expr, ExprId, Pattern};
use thunkscope_ghc_core::types::{atoms, tuple_items};

use super::usage::{Usage, is_variable, unticked, usage, written_name};
use crate::format::listing;
use crate::run::{Run, SiteId};

/// How to have the thunks of these sites evaluated when they are made. The first site decides.
pub fn evaluate_early(run: &Run, sites: &[SiteId]) -> Option<String> {
    let (module, _) = run.site(*sites.first()?);
    Some(match usage(run, sites[0]) {
        Usage::Field { constructor, is_own: true, .. } => strict_fields(run, &constructor, &field_indices(run, sites, &constructor)),
        Usage::Field { constructor, .. } if matches!(&*constructor, "Bin" | "Tip" | "Leaf" | "L") => {
            "The lazy map stores values unevaluated. Import its `.Strict` module instead, such as `Data.Map.Strict`.".to_owned()
        }
        Usage::Field { constructor, .. } if constructor.starts_with("(,") => {
            "Forcing a tuple does not force what is in it. Put bangs on its components where it is taken apart, as in `(!a, !b)`, or use a record with strict fields.".to_owned()
        }
        Usage::Field { constructor, .. } if constructor == ":" => "Evaluate each element before it goes into the list, with `seq` or a bang pattern.".to_owned(),
        Usage::Field { constructor, .. } if !constructor.starts_with('(') => format!("Evaluate the value before wrapping it: `{constructor} $! value`."),
        Usage::LoopArgument { function, index } => strict_arguments(run, module, function, &[index]),
        Usage::ResultField { function } => strict_result(&function),
        Usage::Argument { callee: "writeMutVar#" } => "The reference is given an unevaluated value. Use `modifyIORef'` or `modifySTRef'`, or write with `$!`.".to_owned(),
        Usage::Argument { callee: "putMVar#" | "writeTVar#" | "writeArray#" | "writeSmallArray#" } => {
            "The value is stored unevaluated. Store it with `$!`, or use the strict variant, such as `modifyTVar'`.".to_owned()
        }
        _ => "Evaluate the value where it is made, with a bang pattern or `$!`; for a fold or a state update, use `foldl'` or `modify'`.".to_owned(),
    })
}

pub fn strict_result(function: &str) -> String {
    format!(
        "Make the fields of the type that `{function}` returns strict; if it is a tuple, use a record with strict fields."
    )
}

/// Which fields of `constructor` these sites go into.
pub fn field_indices(run: &Run, sites: &[SiteId], constructor: &str) -> Vec<usize> {
    let index = |&id: &SiteId| match usage(run, id) {
        Usage::Field {
            constructor: own,
            index,
            ..
        } if own == constructor => Some(index),
        _ => None,
    };
    sites.iter().filter_map(index).sorted().dedup().collect()
}

/// "the fields `a` and `b`", or "fields 1 and 2" without the source.
pub fn name_fields(run: &Run, constructor: &str, indices: &[usize]) -> String {
    let noun = if indices.len() == 1 { "field" } else { "fields" };
    match record_fields(run, constructor, indices) {
        Some(fields) => format!(
            "the {noun} {}",
            listing(fields.iter().map(|(name, _)| format!("`{name}`")), 6)
        ),
        None => format!(
            "{noun} {}",
            listing(indices.iter().map(|index| (index + 1).to_string()), 6)
        ),
    }
}

pub fn strict_fields(run: &Run, constructor: &str, indices: &[usize]) -> String {
    match record_fields(run, constructor, indices) {
        Some(fields) => format!(
            "Make them strict in the declaration of `{constructor}`: `{}`.",
            fields.iter().map(|(name, ty)| format!("{name} :: !{ty}")).join(", ")
        ),
        None => format!(
            "Put a `!` before the type of {} in the declaration of `{constructor}`.",
            name_fields(run, constructor, indices)
        ),
    }
}

/// The name and type of some fields of a record.
fn record_fields(run: &Run, constructor: &str, indices: &[usize]) -> Option<Vec<(String, String)>> {
    let fields = run.sources.iter().find_map(|source| {
        let code = source
            .text
            .lines()
            .map(|line| line.split("-- ").next().unwrap_or(line))
            .join("\n");
        code.match_indices(constructor).find_map(|(at, _)| {
            let follows_equals = code[..at].trim_end().ends_with(['=', '|']);
            let (_, record) = atoms(&code[at + constructor.len()..])
                .next()
                .filter(|_| follows_equals)?;
            declared_fields(&tuple_items(record, "{", "}")?)
        })
    })?;
    // An unpacked field may be several in Core, and then positions no longer correspond.
    let is_aligned = |index: usize| fields.iter().take(index + 1).all(|(_, ty)| !ty.contains("UNPACK"));
    indices
        .iter()
        .map(|&index| {
            fields
                .get(index)
                .filter(|(_, ty)| is_aligned(index) && !ty.starts_with('!'))
                .cloned()
        })
        .collect()
}

/// `a, b :: T` declares two fields.
fn declared_fields(items: &[&str]) -> Option<Vec<(String, String)>> {
    let (mut fields, mut ty) = (Vec::new(), None);
    for item in items.iter().rev() {
        let (name, own) = item
            .split_once("::")
            .map_or((*item, None), |(name, own)| (name.trim(), Some(own.trim())));
        ty = own.or(ty);
        let written = ty?.split_whitespace().join(" ");
        let is_atom = atoms(&written).nth(1).is_none() || written.starts_with(['!', '{']);
        fields.push((name.to_owned(), if is_atom { written } else { format!("({written})") }));
    }
    fields.reverse();
    Some(fields)
}

/// The parameters that the source has too: no dictionaries, and no state token.
pub fn written_params(module: &Module, function: BinderId) -> Vec<BinderId> {
    let params = module
        .dump
        .tree
        .value_of(function)
        .map(|value| module.dump.tree.function(value).0)
        .unwrap_or_default();
    let is_written =
        |&param: &BinderId| !module.dump.bare_name(param).starts_with("$d") && module.representation(param).is_some();
    params.into_iter().filter(is_written).collect()
}

/// The place among [`written_params`] of a call's argument.
pub fn written_position(module: &Module, function: BinderId, index: usize) -> Option<(usize, BinderId)> {
    let param = *module
        .dump
        .tree
        .function(module.dump.tree.value_of(function)?)
        .0
        .get(index)?;
    Some((
        written_params(module, function)
            .iter()
            .position(|&other| other == param)?,
        param,
    ))
}

/// A bang helps only on an equation that does not evaluate the argument already.
pub fn strict_arguments(run: &Run, module: &Module, function: BinderId, indices: &[usize]) -> String {
    let (name, params) = (written_name(module, function), written_params(module, function));
    let (positions, lazy): (Vec<usize>, Vec<BinderId>) = indices
        .iter()
        .filter_map(|&index| written_position(module, function, index))
        .unzip();
    let base_case = ignoring_case(module, function, &lazy, &params);
    // A worker's parameters may be the fields of the source's.
    let from_core = || {
        let (matched, pattern) = base_case
            .as_ref()
            .filter(|_| !module.dump.bare_name(function).starts_with('$'))?;
        let patterns = (0..params.len()).map(|at| {
            if positions.contains(&at) {
                "!_"
            } else if at == *matched {
                pattern
            } else {
                "_"
            }
        });
        Some(vec![format!("{name} {}", patterns.format(" "))])
    };
    let equations = match run.source_of_module(module.name()) {
        _ if positions.is_empty() => None,
        Some(source) => banged_equations(&source.text, name, &positions, params.len()),
        None => from_core(),
    };
    let Some(equations) = equations else {
        return "Make the loop's accumulator strict: use `foldl'` or `modify'`, or put a bang on it in every equation. That forces only its outermost constructor, so a tuple or record needs bangs on its fields too.".to_owned();
    };
    let them = if positions.len() == 1 { "it" } else { "them" };
    let why = base_case
        .as_ref()
        .map(|(_, pattern)| format!("The `{pattern}` case ignores {them}. "))
        .unwrap_or_default();
    format!(
        "{why}Make {them} strict: {}.",
        listing(equations.iter().map(|equation| format!("`{equation} = …`")), 3)
    )
}

/// The parameter that the function first matches on, and a pattern of it under which the `lazy` ones are unused.
fn ignoring_case(
    module: &Module,
    function: BinderId,
    lazy: &[BinderId],
    params: &[BinderId],
) -> Option<(usize, String)> {
    let (dump, tree) = (&module.dump, &module.dump.tree);
    let Expr::Case { scrutinee, alts, .. } = tree[unticked(tree, tree.function(tree.value_of(function)?).1)] else {
        return None;
    };
    let matched = params
        .iter()
        .position(|&other| !lazy.contains(&other) && is_variable(tree, scrutinee, other))?;
    let mentions = |body: ExprId| {
        tree.within(body)
            .any(|expr| matches!(tree[expr], Expr::Var { binder: Some(binder), .. } if lazy.contains(&binder)))
    };
    let pattern = tree[alts]
        .iter()
        .filter(|alt| !mentions(alt.body))
        .find_map(|alt| match alt.pattern {
            Pattern::Literal(span) if matches!(module.representation(params[matched]), Some(Field::Bytes(_))) => {
                Some(dump.slice(span).trim_end_matches('#').to_owned())
            }
            Pattern::Constructor(name) if alt.binders.iter().len() == 0 => Some(tree.unqualified(name).to_owned()),
            _ => None,
        });
    Some((matched, pattern?))
}

/// The left-hand sides of `name` that need a bang, with it: those that ignore the argument, or else
/// all that only name it.
fn banged_equations(source: &str, name: &str, positions: &[usize], arity: usize) -> Option<Vec<String>> {
    let equations = source.lines().filter_map(|line| {
        let code = ["> ", "where ", "let "]
            .iter()
            .fold(line, |code, opener| {
                code.trim_start().strip_prefix(opener).unwrap_or(code)
            })
            .trim_start();
        let rest = code.strip_prefix(name)?.strip_prefix(' ')?;
        let patterns: Vec<&str> = atoms(rest)
            .map(|(_, atom)| atom)
            .take_while(|&atom| atom != "=" && atom != "|")
            .collect();
        let is_equation = atoms(rest)
            .nth(arity)
            .is_some_and(|(_, atom)| atom == "=" || atom == "|");
        (is_equation && patterns.len() == arity && !patterns.contains(&"::")).then_some(patterns)
    });
    let equations: Vec<Vec<&str>> = equations.collect();
    let needs_bang = |pattern: &str, at: usize| {
        let is_ignored_somewhere = equations.iter().any(|patterns| patterns[at].starts_with('_'));
        positions.contains(&at)
            && (pattern.starts_with('_')
                || !is_ignored_somewhere
                    && pattern.chars().all(|c| c.is_alphanumeric() || c == '\'')
                    && pattern.starts_with(char::is_lowercase))
    };
    let wanted = equations
        .iter()
        .filter(|patterns| patterns.iter().enumerate().any(|(at, pattern)| needs_bang(pattern, at)));
    let banged = wanted.map(|patterns| {
        format!(
            "{name} {}",
            patterns
                .iter()
                .enumerate()
                .map(|(at, pattern)| format!("{}{pattern}", if needs_bang(pattern, at) { "!" } else { "" }))
                .join(" ")
        )
    });
    // Two local functions of one name cannot be told apart here.
    let definitions = source.lines().filter(|line| {
        ["where ", "let "]
            .iter()
            .any(|opener| line.trim_start().starts_with(&format!("{opener}{name} ")))
    });
    Some(banged.collect::<Vec<_>>()).filter(|banged| !banged.is_empty() && definitions.count() <= 1)
}
