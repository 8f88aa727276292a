//! Code that is compiled once for all types.

use crate::Module;
use crate::syntax::{Alt, BinderId, BindingId, Expr, Pattern};

impl Module {
    /// A `HasCallStack` constraint is a dictionary too, but nothing is called through it.
    pub fn takes_dictionary(&self, binding: BindingId) -> bool {
        let ty = self.printed_type(binding);
        if ty.contains("=>") && !ty.contains("CallStack") {
            return true;
        }
        let is_dictionary = |param: BinderId| {
            let name = self.dump.bare_name(param);
            name.starts_with("$d") && !name.starts_with("$dIP")
        };
        self.dump.tree.exprs_of(binding).any(|expr| match self.dump.tree[expr] {
            Expr::Lambda { params, .. } => params.iter().any(is_dictionary),
            _ => false,
        })
    }

    /// Up to GHC 9.2 a wrapper takes the dictionary apart, and passes its worker the methods.
    pub fn takes_methods(&self, worker: BindingId) -> bool {
        if !self.bare_name(worker).starts_with("$w") {
            return false;
        }
        let (_, family) = self.family(worker);
        family.into_iter().any(|wrapper| self.opens_dictionary(wrapper))
    }

    fn opens_dictionary(&self, binding: BindingId) -> bool {
        let tree = &self.dump.tree;
        let is_of_class = |alt: &Alt| match alt.pattern {
            Pattern::Constructor(name) => tree.unqualified(name).starts_with("C:"),
            _ => false,
        };
        tree.exprs_of(binding).any(|expr| match tree[expr] {
            Expr::Case { alts, .. } => tree[alts].iter().any(is_of_class),
            _ => false,
        })
    }
}
