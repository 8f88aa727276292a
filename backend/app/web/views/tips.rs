//! What hovering over a piece of Core says.

use thunkscope_analysis::{Run, SiteId};
use thunkscope_ghc_core::demand::{self, Signature};
use thunkscope_ghc_core::facts::Role as ImportRole;
use thunkscope_ghc_core::print::{Detail, Piece, Role, tidy};
use thunkscope_ghc_core::syntax::{BinderId, Expr, NameId};
use thunkscope_ghc_core::{Dump, Module, explain, names};

use super::Prose;

#[derive(Default)]
pub struct Tip {
    /// Shown as code.
    pub heading: String,
    pub lines: Vec<Prose>,
}

impl Tip {
    fn new(heading: String, lines: impl IntoIterator<Item = String>) -> Self {
        Self {
            heading,
            lines: lines.into_iter().map(Prose).collect(),
        }
    }

    /// `dump` is the one that the piece was printed from.
    pub fn of_piece(module: &Module, dump: &Dump, piece: &Piece) -> Option<Self> {
        let said = |meaning: &str| Self::new(String::new(), [meaning.to_owned()]);
        match piece.role {
            Role::Keyword => explain::keyword(&piece.text).map(said),
            Role::Coercion => explain::keyword("`cast`").map(said),
            Role::Tick(tick) if let Expr::Tick { kind, .. } = dump.tree[tick] => Some(said(explain::tick(kind))),
            Role::Binder(binder) | Role::Variable(binder) => Some(Self::of_binder(module, dump, binder)),
            Role::Import(name) => Some(Self::of_import(module, dump, name)),
            _ => None,
        }
    }

    fn of_binder(module: &Module, dump: &Dump, id: BinderId) -> Self {
        let (binder, name) = (dump.tree.binders[id], dump.tree.binder_name(id));
        let printed = tidy(dump.slice(binder.ty), Detail::default(), dump.dialect.has_uniques);
        let heading = if printed.is_empty() {
            name.to_owned()
        } else {
            format!("{name} :: {printed}")
        };
        let inferred = (printed.is_empty() && std::ptr::eq(dump, &module.dump))
            .then(|| explain::representation(module.representation(id)));
        let usage = demand::of_usage(dump.slice(binder.usage))
            .map(|demand| format!("`{}` {}", demand.text, explain::demand(&demand)));
        Self::new(
            heading,
            inferred
                .into_iter()
                .chain(explain::name(dump.bare_name(id)))
                .chain(usage)
                .chain(demands(dump, id)),
        )
    }

    fn of_import(module: &Module, dump: &Dump, name: NameId) -> Self {
        let (printed, bare) = (&dump.tree[name], dump.tree.unqualified(name));
        let import = module.import(name).filter(|_| std::ptr::eq(dump, &module.dump));
        let meaning = match (import, names::boxed_type(bare)) {
            (_, Some(ty)) => Some(format!("The constructor of `{ty}`: a box around a machine value.")),
            (Some(import), _) if import.facts.role == ImportRole::Primop => Some(explain::primop(bare)),
            (Some(import), _) if import.facts.role == ImportRole::Method => {
                Some("A class method, looked up in the dictionary that is its first argument.".to_owned())
            }
            (Some(import), _) if import.facts.role != ImportRole::Constructor && import.facts.arity > 0 => {
                Some(explain::strictness(import.facts.arity, import.facts.strictness))
            }
            _ => None,
        };
        Self::new(printed.to_owned(), meaning.into_iter().chain(explain::name(bare)))
    }

    pub fn of_site(run: &Run, id: SiteId) -> Self {
        let (module, site) = run.site(id);
        let lines = [
            Some(format!("Builds {}.", run.describe_site(id))),
            Some(explain::site_reason(module, site).to_owned()),
            site.doubt.map(|doubt| explain::doubt(doubt).to_owned()),
        ];
        Self::new(String::new(), lines.into_iter().flatten())
    }
}

/// A function's demand signature, argument by argument.
pub fn demands(dump: &Dump, binder: BinderId) -> Vec<String> {
    let signature = demand::info_field(dump.slice(dump.tree.binders[binder].info), "Str=")
        .map(Signature::parse)
        .unwrap_or_default();
    let params = dump
        .tree
        .value_of(binder)
        .map(|value| dump.tree.function(value).0)
        .unwrap_or_default();
    let arguments = signature.arguments.iter().take(12).enumerate().map(|(index, demand)| {
        let name = params
            .get(index)
            .map(|&param| format!(" `{}`", dump.bare_name(param)))
            .unwrap_or_default();
        format!(
            "Argument {}{name}, `{}`. {}",
            index + 1,
            thunkscope_analysis::format::shortened(demand.text, 40),
            explain::demand(demand)
        )
    });
    arguments
        .chain(
            signature
                .diverges
                .then(|| "It never returns: it throws or loops.".to_owned()),
        )
        .collect()
}
