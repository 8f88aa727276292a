//! The words of Core: keywords, generated names, primops, ticks and demands.

use crate::demand::{Demand, Depth, Strictness};
use crate::layout::{Field, Shape};
use crate::syntax::TickKind;

pub fn keyword(word: &str) -> Option<&'static str> {
    Some(match word {
        "let" => {
            "Allocates one heap object: a function, a constructor, or a thunk to be evaluated later. A `let` of an unboxed value allocates nothing."
        }
        "letrec" => "Allocates one heap object for each name. They may refer to each other and to themselves.",
        "join" | "joinrec" | "let-no-escape" => "Names a label to jump to. Unlike `let`, it allocates nothing.",
        "jump" => "Continues at a join point. It allocates nothing, though its arguments may.",
        "case" | "of" => {
            "Evaluates an expression now, and picks a branch. It allocates nothing itself: in Core, `case` evaluates and `let` allocates."
        }
        "_" | "__DEFAULT" => "The branch taken when no other matches.",
        "\\" => {
            "A function. At the start of a definition these are just its parameters; anywhere else it is a closure on the heap."
        }
        "`cast`" => "Changes a value's type, as a newtype does. It costs nothing at run time.",
        "\\u" => "A thunk, overwritten with its value once evaluated.",
        "\\s" => "A thunk that is evaluated at most once, so it is not overwritten.",
        "\\r" => "A function.",
        "\\j" => "A join point.",
        _ => return None,
    })
}

pub fn tick(kind: TickKind) -> &'static str {
    match kind {
        TickKind::Scope => {
            "What this expression allocates is charged to the cost centre. It is not counted as an entry."
        }
        TickKind::Count => "Counts an entry of the cost centre. No cost is charged to it here.",
        TickKind::ScopeAndCount => {
            "Counts an entry of the cost centre, and charges it with what this expression allocates."
        }
        TickKind::Source => "The place in the source that this came from. It costs nothing.",
        TickKind::Other => "A counter for coverage, or a breakpoint.",
    }
}

/// Longer prefixes come before those that they start with.
const PREFIXES: [(&str, &str); 16] = [
    ("$trModule", "Describes the module, for `Typeable`."),
    ("$tc", "Describes a type or constructor, for `Typeable`."),
    ("$krep", "Describes a kind, for `Typeable`."),
    ("$dm", "`$dm`: a class's default method."),
    (
        "$w",
        "`$w`: a worker, which takes and returns unboxed values. The wrapper of the same name is inlined into callers.",
    ),
    (
        "$W",
        "`$W`: a constructor's wrapper, which evaluates and unpacks its strict fields.",
    ),
    ("$s", "`$s`: a copy specialised to one type or one shape of argument."),
    ("$c", "`$c`: a method of an instance."),
    (
        "$d",
        "`$d`: a class dictionary, passed at run time. Calls through it are not inlined.",
    ),
    ("$p", "`$p`: selects a superclass from a dictionary."),
    ("$j", "`$j`: a join point, shared by several branches."),
    (
        "$l",
        "`$l`: a local function that was lifted to the top level, so that it needs no closure.",
    ),
    ("$m", "`$m`: matches a pattern synonym."),
    ("$b", "`$b`: builds a pattern synonym."),
    ("C:", "`C:`: the constructor of a class's dictionary."),
    (
        "poly_",
        "`poly_`: a local binding that was floated out and made polymorphic.",
    ),
];

const STEMS: [(&str, &str); 9] = [
    (
        "lvl",
        "A constant expression that GHC floated out, to be computed once.",
    ),
    ("ds", "A name that desugaring made, mostly for a pattern."),
    ("wild", "The value that a `case` has evaluated."),
    ("sat", "A name that GHC gave to an argument."),
    (
        "eta",
        "A parameter that GHC added. In `IO` it is often the state token, which has no width.",
    ),
    ("ww", "A field that the wrapper unboxed for the worker."),
    ("ipv", "A field of a constructor that has been matched."),
    ("exit", "A join point that leaves a loop."),
    ("sc", "A parameter of a function that was specialised to a constructor."),
];

/// What the parts of a generated name mean. `bare` has neither module nor unique.
pub fn name(bare: &str) -> Vec<String> {
    let (mut rest, mut parts) = (bare, Vec::new());
    loop {
        if let Some(instance) = rest.strip_prefix("$f") {
            let (instance, member) = instance
                .split_once("_$")
                .map_or((instance, ""), |(instance, _)| (instance, &rest[instance.len() + 3..]));
            let what = if member.is_empty() {
                "the dictionary of"
            } else {
                "belongs to"
            };
            parts.push(format!(
                "`$f`: {what} the instance `{instance}`, class and type run together."
            ));
            rest = member;
        } else if let Some((prefix, meaning)) = PREFIXES.iter().find(|(prefix, _)| rest.starts_with(prefix)) {
            parts.push((*meaning).to_owned());
            rest = &rest[prefix.len()..];
        } else if let Some(at) = rest.find("_$") {
            rest = &rest[at + 1..];
        } else {
            let stem = rest.trim_end_matches(|c: char| c.is_ascii_digit());
            parts.extend(
                STEMS
                    .iter()
                    .filter(|(known, _)| *known == stem)
                    .map(|(_, meaning)| (*meaning).to_owned()),
            );
            parts.dedup();
            return parts;
        }
    }
}

/// Earlier rows win, so the more particular words come first.
const PRIMOPS: [(&[&str], &str); 17] = [
    (
        &["tagToEnum"],
        "Turns a number into a constructor without fields, such as `True`.",
    ),
    (&["dataToTag"], "Gives the number of a value's constructor."),
    (&["seq", "par", "spark"], "Evaluates a value, now or in parallel."),
    (&["raise"], "Throws an exception."),
    (
        &["catch", "mask", "unmask"],
        "Runs an action under an exception handler or mask.",
    ),
    (&["touch", "keepAlive"], "Keeps a value alive until this point."),
    (&["new", "mkWeak", "fork", "makeStable"], "Creates a runtime object."),
    (
        &["unsafeFreeze", "unsafeThaw"],
        "Changes an array between mutable and immutable, in place.",
    ),
    (&["clone", "freeze", "thaw", "resize"], "Copies an array."),
    (&["index", "read", "take", "sizeof", "getSizeof"], "Reads from memory."),
    (
        &["write", "put", "copy", "set", "cas", "atomic", "fetch", "shrink"],
        "Writes to memory.",
    ),
    (
        &[
            "==", "/=", "<", ">", "eq", "ne#", "neC", "neW", "neI", "neF", "neA", "lt", "le", "gt", "ge",
        ],
        "Compares two unboxed values, giving `1#` or `0#`.",
    ),
    (
        &[
            "and",
            "or#",
            "orI",
            "xor",
            "not",
            "unchecked",
            "popCnt",
            "clz",
            "ctz",
            "byteSwap",
        ],
        "A bitwise operation on machine words.",
    ),
    (
        &[
            "+", "-", "*", "/", "plus", "minus", "times", "quot", "rem", "negate", "add", "sub", "mul", "divide",
        ],
        "Arithmetic on unboxed numbers.",
    ),
    (
        &[
            "sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "fabs",
        ],
        "A floating-point function on unboxed numbers.",
    ),
    (
        &["int", "word", "double", "float", "narrow", "ord", "chr", "addr"],
        "Converts between unboxed types.",
    ),
    (&[""], "An operation built into the compiler."),
];

pub fn primop(bare: &str) -> String {
    let (_, meaning) = PRIMOPS
        .iter()
        .find(|(starts, _)| starts.iter().any(|start| bare.starts_with(start)))
        .unwrap_or(&PRIMOPS[PRIMOPS.len() - 1]);
    match Shape::of_primop(bare, None) {
        Some(shape) => format!("Primop. {meaning} It allocates: `{}`.", shape.closure_type),
        None => format!("Primop. {meaning} It does not allocate."),
    }
}

/// What a demand says of one argument.
pub fn demand(demand: &Demand) -> String {
    let when = match demand {
        Demand { absent: true, .. } => return "Never used.".to_owned(),
        Demand { strict: true, .. } => "Strict: always evaluated, so callers need build no thunk for it.",
        Demand { at_most_once: true, .. } => {
            "Lazy: evaluated once or not at all, so callers may have to build a thunk for it."
        }
        _ => "Lazy: perhaps never evaluated, so callers may have to build a thunk for it.",
    };
    match demand.depth {
        Depth::Value => when.to_owned(),
        Depth::Called(1) => format!("{when} It is called with one argument."),
        Depth::Called(count) => format!("{when} It is called with {count} arguments."),
        Depth::Fields { used, of } if used == of => format!("{when} It is taken apart."),
        Depth::Fields { used, of } => format!("{when} It is taken apart, for {used} of its {of} fields."),
    }
}

/// For a variable whose type the dump does not print.
pub fn representation(field: Option<Field>) -> String {
    match field {
        Some(Field::Pointer) => "The dump prints no type for it. It is a pointer to a heap object.".to_owned(),
        Some(Field::Bytes(bytes)) => {
            format!("The dump prints no type for it. It is an unboxed value of {bytes} bytes.")
        }
        None => "The dump prints no type for it. It has no width, like the state token of `IO`.".to_owned(),
    }
}

/// For a function whose own signature is not at hand.
pub fn strictness(arity: usize, strictness: Strictness) -> String {
    let strict: Vec<String> = (0..strictness.arguments)
        .filter(|&index| strictness.forces(index, usize::MAX))
        .map(|index| (index + 1).to_string())
        .collect();
    let takes = format!("Takes {arity} argument{}", if arity == 1 { "" } else { "s" });
    match &strict[..] {
        _ if strictness.diverges => format!("{takes}, and never returns."),
        [] => format!("{takes}, lazily."),
        _ => format!("{takes}, and is strict in number {}.", strict.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_a_name_is_explained() {
        let starts = |bare| name(bare).iter().map(|part| part[..4].to_owned()).collect::<Vec<_>>();
        assert_eq!(starts("$w$sgo"), ["`$w`", "`$s`"]);
        assert_eq!(starts("$fShowT_$cshow"), ["`$f`", "`$c`"]);
        assert_eq!(starts("insert_$sgo"), ["`$s`"]);
        assert!(name("parse").is_empty());
    }

    #[test]
    fn primops_say_whether_they_allocate() {
        assert!(primop("newByteArray#").ends_with("It allocates: `ARR_WORDS`."));
        assert_eq!(
            primop("negateInt#"),
            "Primop. Arithmetic on unboxed numbers. It does not allocate."
        );
    }
}
