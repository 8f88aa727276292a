//! Writes the table of facts about GHC's boot libraries. With each compiler of `boot::VERSIONS` on
//! PATH in turn, run `boot/show-interfaces.sh > ghc-N.txt`; then, in the same order:
//!
//! ```text
//! cargo run --example boot_facts -- ghc-8.8.txt ghc-9.0.txt ghc-9.6.txt ghc-9.10.txt > facts.tsv
//! ```

use std::collections::HashMap;
use std::error::Error;
use std::io::{BufWriter, Write};

use indexmap::IndexMap;
use thunkscope_ghc_core::demand::{Strictness, leading_number};
use thunkscope_ghc_core::facts::{Facts, Role, boot};
use thunkscope_ghc_core::layout::Rep;
use thunkscope_ghc_core::types::{atoms, tuple_items};
use thunkscope_ghc_core::{names, types};

/// Programs hardly ever call these directly, and they would double the table.
const UNINTERESTING: [&str; 9] = [
    "$tc",
    "$trModule",
    "$fData",
    "$fGeneric",
    "$fLift",
    "$w$cg",
    "$w$cliftTyped",
    "$cg",
    "$krep",
];

/// The compiler knows these without an interface.
const WIRED_IN: [(&str, &str); 10] = [
    ("GHC.Types", "data Int = I# Int#"),
    ("GHC.Types", "data Word = W# Word#"),
    ("GHC.Types", "data Char = C# Char#"),
    ("GHC.Types", "data Double = D# Double#"),
    ("GHC.Types", "data Float = F# Float#"),
    ("GHC.Types", "data Bool = False | True"),
    ("GHC.Types", "data List a = [] | a : [a]"),
    ("GHC.Maybe", "data Maybe a = Nothing | Just a"),
    (
        "GHC.Num.Integer",
        "data Integer = IS Int# | IP ByteArray# | IN ByteArray#",
    ),
    ("GHC.Num.Natural", "data Natural = NS Word# | NB ByteArray#"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    if paths.len() != boot::VERSIONS.len() {
        return Err(format!("expected one file for each of {:?}", boot::VERSIONS).into());
    }
    let mut rows: IndexMap<(String, String, String), String> = IndexMap::new();
    for (path, (_, letter)) in paths.iter().zip(boot::VERSIONS) {
        let text = std::fs::read_to_string(path)?;
        let mut declarations = declarations(&text);
        declarations.splice(
            0..0,
            WIRED_IN.map(|(module, declaration)| (module, declaration.to_owned())),
        );
        let unpackable = unpackable_types(&declarations);
        for (module, declaration) in &declarations {
            for (name, facts) in facts(module, declaration, &unpackable) {
                let module = if facts.role == Role::Primop { "GHC.Prim" } else { module };
                let versions = rows.entry((name, module.to_owned(), facts.to_string())).or_default();
                versions.extend((!versions.ends_with(letter)).then_some(letter));
            }
        }
    }
    rows.sort_by(|(a, ..), _, (b, ..), _| a.cmp(b));
    let mut out = BufWriter::new(std::io::stdout().lock());
    for ((name, module, facts), versions) in rows {
        writeln!(out, "{name}\t{module}\t{versions}\t{facts}")?;
    }
    Ok(out.flush()?)
}

/// Each declaration follows a line with its fingerprint, and is indented.
fn declarations(text: &str) -> Vec<(&str, String)> {
    let (mut module, mut found, mut open) = ("", Vec::<(&str, String)>::new(), false);
    for line in text.lines() {
        if let Some(rest) = line.strip_prefix("interface ") {
            module = rest.split(' ').next().unwrap_or_default();
        }
        if !line.starts_with(' ') {
            open = line.len() == 32 && line.bytes().all(|byte| byte.is_ascii_hexdigit());
            found.extend(open.then(|| (module, String::new())));
        } else if let Some((_, declaration)) = found.last_mut().filter(|_| open) {
            *declaration += line.get(2..).unwrap_or_default();
            declaration.push('\n');
        }
    }
    found
}

/// The parts of a declaration that start at its own margin.
fn clauses(declaration: &str, margin: usize) -> Vec<String> {
    let mut clauses: Vec<String> = Vec::new();
    for line in declaration.lines().filter_map(|line| line.get(margin..)) {
        match clauses.last_mut() {
            Some(clause) if line.starts_with(' ') => *clause += line,
            _ => clauses.push(line.to_owned()),
        }
    }
    clauses
}

fn facts(module: &str, declaration: &str, unpackable: &Unpackable) -> Vec<(String, Facts)> {
    let clauses = clauses(declaration, 0);
    if let Some(data) = clauses.iter().find_map(|clause| clause.strip_prefix("data ")) {
        return constructors(data)
            .into_iter()
            .filter_map(|constructor| constructor.facts(module, unpackable))
            .collect();
    }
    match declaration.split_once(" where\n") {
        Some((_, body)) if clauses.iter().any(|clause| clause.starts_with("class ")) => methods(body),
        _ => function(module, &clauses).into_iter().collect(),
    }
}

fn named_type(clause: &str) -> Option<(String, &str)> {
    let (name, ty) = clause.split_once(" ::").filter(|(name, _)| !name.contains(' '))?;
    let operator = name.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    Some((operator.unwrap_or(name).to_owned(), ty.trim()))
}

fn function(module: &str, clauses: &[String]) -> Option<(String, Facts)> {
    let (name, ty) = named_type(clauses.first()?)?;
    let info = clauses[1..].join(" ");
    let field = |key| Some(info.split("Unfolding").next()?.split_once(key)?.1);
    let arity = field("Arity: ").and_then(leading_number).unwrap_or(0);
    let strictness = field("Strictness: ").map(Strictness::parse).unwrap_or_default();
    let is_instance = info.starts_with("DFunId") && !info.starts_with("DFunId(nt)");
    let mut facts = Facts::of_type(
        if is_instance { Role::Instance } else { Role::Function },
        arity,
        strictness,
        ty,
    );
    if module == "GHC.PrimopWrappers" {
        let arity = facts.params.len();
        let throws = name.starts_with("raise") && name != "raiseIO#";
        facts = Facts::of_type(Role::Primop, arity, Strictness::new(vec![false; arity], throws), ty);
    }
    let says_something = facts.arity > 0
        || !facts.params.is_empty()
        || strictness.diverges
        || facts.result.is_unlifted() && !ty.ends_with("Addr#");
    (says_something && !UNINTERESTING.iter().any(|prefix| name.starts_with(prefix))).then_some((name, facts))
}

/// A method is a strict function of the dictionary, and whatever its type says after that.
fn methods(body: &str) -> Vec<(String, Facts)> {
    let method = |clause: String| {
        let (name, ty) = named_type(&clause)?;
        Some((
            name,
            Facts::of_type(
                Role::Method,
                1,
                Strictness::new([true], false),
                &format!("Class => {ty}"),
            ),
        ))
    };
    clauses(body, 2).into_iter().filter_map(method).collect()
}

struct Constructor {
    name: String,
    ty: String,
    fields: Vec<String>,
}

/// The fields of each type that has one constructor, or what a synonym stands for.
type Unpackable<'a> = HashMap<(&'a str, String), Vec<String>>;

fn unpackable_types<'a>(declarations: &[(&'a str, String)]) -> Unpackable<'a> {
    let mut unpackable = Unpackable::new();
    for (module, clause) in declarations
        .iter()
        .flat_map(|(module, declaration)| clauses(declaration, 0).into_iter().map(|clause| (*module, clause)))
    {
        let Some((keyword, rest)) = clause.split_once(' ') else {
            continue;
        };
        let unpacked = |field: &str| format!("{{-# UNPACK #-}}{field}");
        let entry = match (keyword, &constructors(rest)[..]) {
            ("data", [only]) => Some((only.ty.clone(), only.fields.clone())),
            ("newtype", [only]) => Some((
                only.ty.clone(),
                only.fields.iter().map(|field| unpacked(field)).collect(),
            )),
            ("type", _) => rest
                .split_once(" = ")
                .and_then(|(name, ty)| Some((types::head(name)?, vec![unpacked(ty.trim())]))),
            _ => None,
        };
        if let Some((name, fields)) = entry {
            unpackable.entry((module, name)).or_insert(fields);
        }
    }
    unpackable
}

/// `T a = A !Int a | a :+ a | B {x :: a}`. Constructors with a context or in GADT syntax are left out.
fn constructors(data: &str) -> Vec<Constructor> {
    let data = data.split(" C type").next().unwrap_or(data);
    let words: Vec<&str> = atoms(data).map(|(_, word)| word).collect();
    let Some(equals) = words.iter().position(|&word| word == "=") else {
        return Vec::new();
    };
    let Some(ty) = types::head(words[0]).or_else(|| words[0].starts_with('(').then(|| words[0].to_owned())) else {
        return Vec::new();
    };
    let constructor = |words: &[&str]| {
        let (name, fields) = match *words {
            _ if words.contains(&"=>") || words.contains(&"forall") => return None,
            [left, operator, right] if operator.starts_with(':') => (operator, vec![left, right]),
            [name, record] if let Some(fields) = tuple_items(record, "{", "}") => (
                name,
                fields
                    .iter()
                    .filter_map(|field| Some(field.split_once("::")?.1.trim()))
                    .collect(),
            ),
            [name, ref fields @ ..] => (name, fields.to_vec()),
            [] => return None,
        };
        let name = name.strip_prefix("(:").map_or(name, |_| name.trim_matches(['(', ')']));
        Some(Constructor {
            name: name.to_owned(),
            ty: ty.clone(),
            fields: fields.into_iter().map(str::to_owned).collect(),
        })
    };
    words[equals + 1..]
        .split(|&word| word == "|")
        .filter_map(constructor)
        .collect()
}

impl Constructor {
    fn facts(self, module: &str, unpackable: &Unpackable) -> Option<(String, Facts)> {
        let params = field_reps(module, &self.fields, unpackable, 0)?;
        let facts = Facts {
            role: Role::Constructor,
            arity: params.len(),
            params,
            result: Rep::Lifted,
            result_type: Some(self.ty),
            ..Facts::default()
        };
        names::is_constructor(&self.name).then_some((self.name, facts))
    }
}

fn field_reps(module: &str, fields: &[String], unpackable: &Unpackable, depth: u8) -> Option<Vec<Rep>> {
    let mut reps = Vec::new();
    for field in fields {
        match field.strip_prefix("{-# UNPACK #-}") {
            Some(ty) if types::rep(ty) == Rep::Lifted && depth < 8 => {
                let home = names::qualifier(ty.trim_start_matches('(').split(' ').next()?).unwrap_or(module);
                reps.extend(field_reps(
                    home,
                    unpackable.get(&(home, types::head(ty)?))?,
                    unpackable,
                    depth + 1,
                )?);
            }
            unpacked => reps.push(types::rep(unpacked.unwrap_or(field).trim_start_matches('!'))),
        }
    }
    Some(reps)
}
