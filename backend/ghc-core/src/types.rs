//! Reads just enough of printed types to know how their values are represented.

use crate::layout::Rep;
use crate::names;
use crate::syntax::lexer::Lexer;

/// A type, split at its arrows. Each class constraint is a parameter too: the dictionary.
#[derive(Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    pub params: Vec<&'a str>,
    pub result: &'a str,
    /// Type variables that may stand for any representation, as in `error`'s result.
    open: Vec<&'a str>,
}

impl<'a> Signature<'a> {
    pub fn parse(ty: &'a str) -> Self {
        let mut signature = Self {
            params: Vec::new(),
            result: "",
            open: Vec::new(),
        };
        let (mut start, mut end, mut in_forall) = (None, 0, false);
        for (at, atom) in atoms(ty) {
            if in_forall || (atom == "forall" && start.is_none()) {
                in_forall = !atom.ends_with('.') && atom != "->";
                let kinded = atom.strip_prefix(['(', '{']).and_then(|binder| binder.split_once("::"));
                signature.open.extend(
                    kinded
                        .filter(|(_, kind)| kind.contains("TYPE"))
                        .map(|(name, _)| name.trim()),
                );
                continue;
            }
            let so_far = &ty[start.unwrap_or(end)..end];
            match atom {
                "->" | "⊸" | "→" => signature.params.push(so_far),
                "=>" | "⇒" => signature
                    .params
                    .extend(tuple_items(so_far, "(", ")").unwrap_or_else(|| vec![so_far])),
                _ if atom.starts_with('%') => continue,
                _ => {
                    start.get_or_insert(at);
                    end = at + atom.len();
                    continue;
                }
            }
            start = None;
        }
        signature.result = &ty[start.unwrap_or(end)..end];
        signature
    }

    /// The representation of one of this signature's parts.
    pub fn rep(&self, part: &str) -> Rep {
        self.nested_rep(part, 0)
    }

    fn nested_rep(&self, part: &str, depth: u8) -> Rep {
        if self.open.contains(&part) || part.ends_with("_reppoly") || depth > 8 {
            return Rep::Unknown;
        }
        if !part.contains('#') {
            return Rep::Lifted;
        }
        if let Some(items) = tuple_items(part, "(#", "#)") {
            return match items[..] {
                [""] => Rep::Void,
                [sum] if atoms(sum).any(|(_, atom)| atom == "|") => sum_rep(self, sum, depth),
                _ => Rep::Tuple(items.iter().map(|item| self.nested_rep(item, depth + 1)).collect()),
            };
        }
        let words: Vec<&str> = atoms(part).map(|(_, atom)| atom).collect();
        match words[..] {
            _ if words.iter().any(|&word| matches!(word, "->" | "=>" | "forall")) => Rep::Lifted,
            _ if words
                .iter()
                .any(|&word| matches!(names::unqualified(word), "~#" | "~R#")) =>
            {
                Rep::Void
            }
            [only] if let Some([inner]) = tuple_items(only, "(", ")").as_deref() => self.nested_rep(inner, depth + 1),
            [head, ..] => primitive_rep(names::unqualified(head)),
            [] => Rep::Unknown,
        }
    }
}

/// An unboxed sum is a tag and enough slots for its widest alternative.
fn sum_rep(signature: &Signature, sum: &str, depth: u8) -> Rep {
    let (mut pointers, mut words) = (0, 0);
    let bars = atoms(sum)
        .filter(|&(_, atom)| atom == "|")
        .map(|(at, _)| at)
        .chain([sum.len()]);
    let mut start = 0;
    for bar in bars {
        let mut fields = Vec::new();
        signature
            .nested_rep(sum[start..bar].trim(), depth + 1)
            .for_each_field(&mut |field| fields.push(field));
        let own_pointers = fields
            .iter()
            .filter(|&&field| field == crate::layout::Field::Pointer)
            .count();
        (pointers, words) = (pointers.max(own_pointers), words.max(fields.len() - own_pointers));
        start = bar + 1;
    }
    Rep::Tuple(
        std::iter::repeat_n(Rep::Bytes(8), 1 + words)
            .chain(std::iter::repeat_n(Rep::Lifted, pointers))
            .collect(),
    )
}

/// The representation of a value of type `ty`.
pub fn rep(ty: &str) -> Rep {
    if !ty.contains('#') {
        return Rep::Lifted;
    }
    let signature = Signature::parse(ty);
    if signature.params.is_empty() {
        signature.rep(signature.result)
    } else {
        Rep::Lifted
    }
}

fn primitive_rep(name: &str) -> Rep {
    match name {
        "Int#" | "Word#" | "Char#" | "Double#" | "Addr#" | "Int64#" | "Word64#" | "StablePtr#" | "Bool#" => {
            Rep::Bytes(8)
        }
        "Float#" | "Int32#" | "Word32#" => Rep::Bytes(4),
        "Int16#" | "Word16#" => Rep::Bytes(2),
        "Int8#" | "Word8#" => Rep::Bytes(1),
        "State#" | "Void#" | "Proxy#" => Rep::Void,
        "MutVar#" | "MVar#" | "TVar#" | "Weak#" | "ThreadId#" | "StableName#" | "Compact#" | "BigNat#"
        | "PromptTag#" | "IOPort#" => Rep::Unlifted,
        _ if name.ends_with("Array#") => Rep::Unlifted,
        _ if name.ends_with('#') => Rep::Unknown,
        _ => Rep::Lifted,
    }
}

/// The type constructor by which `+RTS -hy` names values of this type; `None` for a type variable
/// or a function.
pub fn head(ty: &str) -> Option<String> {
    let signature = Signature::parse(ty);
    let (_, first) = atoms(signature.result).next().filter(|_| signature.params.is_empty())?;
    match (names::unqualified(first), tuple_items(first, "(", ")").as_deref()) {
        _ if first.starts_with("(#") => None,
        (_, Some([""])) => Some("()".to_owned()),
        (_, Some([inner])) => head(Some(inner).filter(|inner| !inner.starts_with('('))?),
        (_, Some(items)) => Some(names::tuple_constructor(items.len())),
        (name, _) if first.starts_with('[') || matches!(name, "String" | "FilePath" | "List") => Some("[]".to_owned()),
        (name, _) => name.starts_with(char::is_uppercase).then(|| name.to_owned()),
    }
}

/// The words of `text` with their offsets; whatever is in brackets counts as one word.
pub fn atoms(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (lexer, mut at) = (Lexer::new(text), 0);
    std::iter::from_fn(move || {
        let start = lexer.skip_space(at);
        at = lexer.atom_end(start)?.max(start + 1);
        Some((start, text.get(start..at)?))
    })
}

/// The comma-separated parts of `text`, if it is one bracketed group.
pub fn tuple_items<'a>(text: &'a str, open: &str, close: &str) -> Option<Vec<&'a str>> {
    let inner = text.strip_prefix(open)?.strip_suffix(close)?;
    if Lexer::new(text).group_end(0)? != text.len() {
        return None;
    }
    let ends = atoms(inner)
        .filter(|&(_, atom)| atom == ",")
        .map(|(at, _)| at)
        .chain([inner.len()]);
    let mut start = 0;
    Some(
        ends.map(|end| inner[std::mem::replace(&mut start, end + 1)..end].trim())
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_constraint_is_a_parameter() {
        let signature =
            Signature::parse("forall {a} (m :: * -> *).\n (Ord a, Monad m) =>\n (a -> a) -> Int# %1 -> m [a]");
        assert_eq!(signature.params, ["Ord a", "Monad m", "(a -> a)", "Int#"]);
        assert_eq!(signature.result, "m [a]");
    }

    #[test]
    fn representations() {
        assert_eq!(rep("GHC.Prim.Float#"), Rep::Bytes(4));
        assert_eq!(rep("Int# -> Int#"), Rep::Lifted);
        assert_eq!(rep("a GHC.Prim.~# Int"), Rep::Void);
        assert_eq!(
            rep("(# State# s, MutVar# s a, [a] #)"),
            Rep::Tuple([Rep::Void, Rep::Unlifted, Rep::Lifted].into())
        );
        assert_eq!(rep("(# (# #) | a #)"), Rep::Tuple([Rep::Bytes(8), Rep::Lifted].into()));
    }

    #[test]
    fn heads_as_heap_profiles_name_them() {
        for (ty, name) in [
            ("Map.Map k v", Some("Map")),
            ("String", Some("[]")),
            ("(a, b)", Some("(,)")),
            ("m a", None),
            ("a -> Int", None),
        ] {
            assert_eq!(head(ty).as_deref(), name, "{ty}");
        }
    }
}
