//! What stands over a region, and what it calls.

use foldhash::HashSet;

use crate::facts::Role;
use crate::sites::{LocalRegionId, Reference, Scope};
use crate::{Module, names};

impl Module {
    /// The label of the tick that a region stands under.
    pub fn tick_over(&self, mut region: LocalRegionId) -> Option<&str> {
        loop {
            match self.regions[region].scope {
                Scope::Centre { label, .. } => return Some(self.dump.slice(label)),
                Scope::Passed { outer, .. } => region = outer,
                Scope::Caller | Scope::Caf => return None,
            }
        }
    }

    /// The name of a function whose Core is not in the program, with its module if that is known.
    pub fn library_function(&self, reference: Reference) -> Option<String> {
        let Reference::Import(name) = reference else {
            return None;
        };
        let printed = &self.dump.tree[name];
        match self.import(name) {
            Some(import) if import.definition.is_some() => None,
            Some(import) if !import.guessed => Some(format!("{}.{}", import.module, names::unqualified(printed))),
            _ => Some(printed.to_owned()),
        }
    }

    /// The name of a class method, which is looked up in a dictionary at each call.
    pub fn class_method(&self, reference: Reference) -> Option<&str> {
        let is_method = match reference {
            Reference::Import(name) => self.import(name)?.facts.role == Role::Method,
            Reference::Own(binding) => {
                let binder = self.dump.tree.bindings[binding].binder;
                let info = self.dump.slice(self.dump.tree.binders[binder].info);
                info.starts_with("[GblId[ClassOp]")
            }
        };
        is_method.then(|| self.referenced_name(reference))
    }

    /// The bare names of all the functions that the module calls or passes on.
    pub fn referenced_names(&self) -> HashSet<&str> {
        let references = self.regions.iter().flat_map(|region| &region.references);
        references.map(|&reference| self.referenced_name(reference)).collect()
    }

    fn referenced_name(&self, reference: Reference) -> &str {
        match reference {
            Reference::Import(name) => self.dump.tree.unqualified(name),
            Reference::Own(binding) => self.bare_name(binding),
        }
    }
}
