//! Where the object of a site goes: into a field, a loop's next round, or some other call.

use itertools::Itertools;

use super::{DataConstructor, Function};
use crate::sites::{Cause, Site};
use crate::syntax::{BinderId, Expr, ExprId};
use crate::types::{self, Signature};
use crate::{Module, ModuleId, Program};

/// Fields and arguments are counted from 0, without types.
#[derive(Debug, Clone)]
pub enum Usage<'a> {
    Field {
        constructor: DataConstructor,
        index: usize,
        /// Whether the program declares it, so that its author can change it.
        is_own: bool,
    },
    /// A field of the record or tuple that `function` returns, where the Core does not tell which that is.
    ResultField {
        function: &'a str,
        index: usize,
    },
    /// An argument of the call by which `function` loops.
    LoopArgument {
        function: Function<'a>,
        index: usize,
    },
    Argument {
        callee: &'a str,
    },
    Other,
}

impl Program {
    pub fn usage(&self, home: ModuleId, site: &Site) -> Usage<'_> {
        let module = &self[home];
        match site.cause {
            Cause::Argument { call, index } => match module.dump.tree[call] {
                Expr::Tuple { unboxed: true, .. } => self.usage_in_result(home, site, call, index as usize),
                _ => usage_in_call(module, call, index as usize),
            },
            Cause::Let(binder) => {
                let scope = module.dump.tree.bindings[site.binding].value;
                usage_of_variable(module, binder, scope).unwrap_or(Usage::Other)
            }
            Cause::Result | Cause::Unplaced => Usage::Other,
        }
    }

    /// A worker returns a constructor's fields in an unboxed tuple. Only the wrapper's type, or the
    /// source's, still says which constructor that was.
    fn usage_in_result(&self, home: ModuleId, site: &Site, tuple: ExprId, index: usize) -> Usage<'_> {
        let module = &self[home];
        let tree = &module.dump.tree;
        let is_state = |&item: &ExprId| match tree[item] {
            Expr::Var {
                binder: Some(binder), ..
            } => module.representation(binder).is_none(),
            _ => false,
        };
        let is_worker = module.bare_name(site.binding).starts_with("$w");
        if !is_worker || tree.arguments(tuple).iter().any(is_state) {
            return Usage::Other;
        }
        let (origin, family) = module.family(site.binding);
        let wrapper = family
            .into_iter()
            .find(|&member| module.bare_name(member) == origin.name);
        wrapper
            .and_then(|wrapper| self.field_of_result(home, module.printed_type(wrapper), index))
            .unwrap_or(Usage::ResultField {
                function: origin.name,
                index,
            })
    }

    /// A field of what a function of `home` returns, given that function's type.
    pub fn field_of_result(&self, home: ModuleId, signature: &str, index: usize) -> Option<Usage<'static>> {
        let ty = types::head(Signature::parse(signature).result)?;
        let is_tuple = ty.starts_with('(');
        let constructor = if is_tuple {
            DataConstructor { name: ty, module: None }
        } else {
            self.sole_constructor_of(home, &ty)?
        };
        Some(Usage::Field {
            constructor,
            index,
            is_own: !is_tuple,
        })
    }

    /// The type is the module's own if it has one of that name, and else must be the only one.
    fn sole_constructor_of(&self, home: ModuleId, ty: &str) -> Option<DataConstructor> {
        let declared_in = |module: &Module| {
            Some(DataConstructor {
                name: module.sole_constructor_of(ty)?.to_owned(),
                module: Some(module.name().to_owned()),
            })
        };
        declared_in(&self[home]).or_else(|| self.modules.iter().filter_map(declared_in).exactly_one().ok())
    }
}

/// The most telling of the calls within `scope` that the variable is passed to.
fn usage_of_variable(module: &Module, variable: BinderId, scope: ExprId) -> Option<Usage<'_>> {
    let tree = &module.dump.tree;
    let uses = tree.within(scope).filter_map(|call| {
        let arguments = tree.arguments(call);
        let index = arguments
            .iter()
            .position(|&argument| tree.is_variable(argument, variable))?;
        Some(usage_in_call(module, call, index))
    });
    uses.min_by_key(|usage| !matches!(usage, Usage::LoopArgument { .. } | Usage::Field { .. }))
}

fn usage_in_call(module: &Module, call: ExprId, index: usize) -> Usage<'_> {
    if let Some(constructor) = module.constructor_of_call(call) {
        let (head, _) = module.dump.tree.call(call);
        let is_in_run = match module.dump.tree[head] {
            Expr::Var { name, .. } => module.import(name).is_some_and(|import| import.is_in_run),
            _ => false,
        };
        let is_dictionary = constructor.name.starts_with("C:");
        return Usage::Field {
            constructor,
            index,
            is_own: is_in_run && !is_dictionary,
        };
    }
    if let Some(function) = Function::called_by(module, call)
        && function.ends_in(call)
    {
        return Usage::LoopArgument { function, index };
    }
    match module.callee_name(call) {
        Some(callee) => Usage::Argument { callee },
        None => Usage::Other,
    }
}
