//! Short names for the variables of one binding, such that no two look the same.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Detail;
use crate::dump::Dump;
use crate::names;
use crate::syntax::{BinderId, BinderKind, BindingId, Expr, NameId, Pattern};

pub struct Naming<'a> {
    dump: &'a Dump,
    detail: Detail,
    binders: HashMap<BinderId, Rc<str>>,
    imports: HashMap<NameId, &'a str>,
    /// Each name in use, with the last number given to a namesake.
    taken: HashMap<Rc<str>, usize>,
}

impl<'a> Naming<'a> {
    pub fn new(dump: &'a Dump, binding: BindingId, detail: Detail) -> Self {
        let tree = &dump.tree;
        let (mut imports, mut tops) = (HashSet::default(), vec![tree.bindings[binding].binder]);
        for expr in tree.exprs_of(binding) {
            match tree[expr] {
                Expr::Var { name, binder: None } => drop(imports.insert(name)),
                Expr::Var {
                    binder: Some(binder), ..
                } if tree.binders[binder].kind != BinderKind::Local => tops.push(binder),
                Expr::Case { alts, .. } => {
                    imports.extend(tree[alts].iter().filter_map(|alt| {
                        if let Pattern::Constructor(name) = alt.pattern {
                            Some(name)
                        } else {
                            None
                        }
                    }));
                }
                _ => {}
            }
        }
        let mut uses: HashMap<&str, usize> = HashMap::default();
        imports
            .iter()
            .for_each(|&name| *uses.entry(tree.unqualified(name)).or_default() += 1);
        for &binder in &tops {
            uses.entry(dump.bare_name(binder)).and_modify(|count| *count += 1);
        }
        // An import that shares its name keeps its module.
        let shown = |name| {
            Some(tree.unqualified(name))
                .filter(|bare| !detail.modules && uses[bare] == 1)
                .unwrap_or(&tree[name])
        };
        let imports: HashMap<NameId, &str> = imports.into_iter().map(|name| (name, shown(name))).collect();
        let taken = imports.values().map(|&name| (name.into(), 1)).collect();
        let mut naming = Self {
            dump,
            detail,
            binders: HashMap::default(),
            imports,
            taken,
        };
        for binder in tops {
            naming.binder(binder);
        }
        naming
    }

    pub fn import(&self, name: NameId) -> &'a str {
        self.imports.get(&name).copied().unwrap_or(&self.dump.tree[name])
    }

    /// Namesakes are told apart by a subscript, in the order in which they are first shown.
    pub fn binder(&mut self, binder: BinderId) -> Rc<str> {
        let shown = self.binders.entry(binder).or_insert_with(|| {
            let printed = self.dump.tree.binder_name(binder);
            let module = names::qualifier(printed).filter(|_| self.detail.modules);
            let bare = if self.detail.uniques {
                names::unqualified(printed)
            } else {
                self.dump.bare_name(binder)
            };
            let name: Rc<str> = module.map_or_else(|| bare.into(), |module| format!("{module}.{bare}").into());
            let mut shown = name.clone();
            while &*shown != "_" && self.taken.contains_key(&shown) {
                let count = self
                    .taken
                    .entry(name.clone())
                    .and_modify(|count| *count += 1)
                    .or_default();
                shown = format!("{name}{}", subscript(*count)).into();
            }
            self.taken.entry(shown.clone()).or_insert(1);
            shown
        });
        Rc::clone(shown)
    }
}

fn subscript(number: usize) -> String {
    number
        .to_string()
        .bytes()
        .filter_map(|digit| char::from_u32(u32::from('₀') + u32::from(digit - b'0')))
        .collect()
}
