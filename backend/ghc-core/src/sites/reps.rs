//! Infers how each variable and expression is represented.
//!
//! Pattern and case binders never carry a type, and with `-dsuppress-all` nothing does. So this
//! unifies what must be represented alike: arguments with parameters, branches with each other, and
//! each constructor's fields wherever it is built or matched. Signatures and literals seed that;
//! facts about imports come last, because the dump's own evidence must win.

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};

use crate::dump::Dump;
use crate::facts::{Facts, Imports};
use crate::layout::Rep;
use crate::names;
use crate::syntax::{BinderId, Expr, ExprId, Few, Language, NameId, Pattern, Tree, deeper};
use crate::types::{self, Signature};

index_vec::define_index_type! { struct Slot = u32; }

#[derive(Clone, Copy)]
enum Node {
    Unknown,
    Same(Slot),
    Lifted,
    Unlifted,
    Void,
    Bytes(u8),
    /// Its items are the slots that follow it.
    Tuple(u32),
}

const LIFTED: Slot = Slot::from_raw_unchecked(0);
const VOID: Slot = Slot::from_raw_unchecked(1);
const FIRST_BINDER: usize = 2;

#[derive(Clone)]
struct Callable {
    params: Few<Slot>,
    result: Slot,
}

/// A call whose callee the module does not define.
struct OpenCall {
    callee: Option<NameId>,
    call: Callable,
}

pub struct Reps {
    nodes: IndexVec<Slot, Node>,
    of_expr: IndexVec<ExprId, Slot>,
    functions: HashMap<BinderId, Callable>,
    /// By constructor and number of fields, which tells most namesakes apart.
    fields: HashMap<(NameId, usize), Slot>,
}

impl Reps {
    pub fn infer(dump: &Dump, imports: &Imports) -> Self {
        let tree = &dump.tree;
        let mut nodes = index_vec![Node::Lifted, Node::Void];
        nodes.resize(FIRST_BINDER + tree.binders.len(), Node::Unknown);
        let reps = Self {
            nodes,
            of_expr: index_vec![LIFTED; tree.exprs.len()],
            functions: HashMap::default(),
            fields: HashMap::default(),
        };
        let mut inference = Inference {
            dump,
            tree,
            reps,
            open_calls: Vec::new(),
        };
        for (id, binder) in tree
            .binders
            .iter_enumerated()
            .filter(|(_, binder)| !binder.ty.is_empty())
        {
            inference.reps.learn(slot_of(id), &types::rep(dump.slice(binder.ty)));
        }
        for binding in &tree.bindings {
            inference.declare(binding.binder, binding.value);
        }
        for binding in &tree.bindings {
            inference.define(binding.binder, binding.value);
        }
        inference.consult(imports);
        inference.reps
    }

    pub fn of_binder(&self, binder: BinderId) -> Rep {
        self.rep(slot_of(binder), 0)
    }

    pub fn of_expr(&self, expr: ExprId) -> Rep {
        self.rep(self.of_expr[expr], 0)
    }

    /// The parameters and result of a function that the module defines.
    pub fn of_function(&self, binder: BinderId) -> (Vec<Rep>, Rep) {
        match self.functions.get(&binder) {
            Some(function) => (
                function.params.iter().map(|&param| self.rep(param, 0)).collect(),
                self.rep(function.result, 0),
            ),
            None => (Vec::new(), self.of_binder(binder)),
        }
    }

    /// Each constructor that the module builds or matches, with its fields.
    pub fn constructors(&self) -> impl Iterator<Item = (NameId, Vec<Rep>)> {
        self.fields
            .iter()
            .map(|(&(name, count), &first)| (name, (0..count).map(|index| self.rep(first + index, 0)).collect()))
    }

    fn root(&self, mut slot: Slot) -> Slot {
        while let Node::Same(next) = self.nodes[slot] {
            slot = next;
        }
        slot
    }

    fn rep(&self, slot: Slot, depth: u8) -> Rep {
        let root = self.root(slot);
        match self.nodes[root] {
            Node::Lifted => Rep::Lifted,
            Node::Unlifted => Rep::Unlifted,
            Node::Void => Rep::Void,
            Node::Bytes(bytes) => Rep::Bytes(bytes),
            // A damaged dump can make a tuple contain itself.
            Node::Tuple(count) if depth < 3 => Rep::Tuple(
                (1..=count as usize)
                    .map(|item| self.rep(root + item, depth + 1))
                    .collect(),
            ),
            Node::Unknown | Node::Same(_) | Node::Tuple(_) => Rep::Unknown,
        }
    }

    /// The first of `count` new slots.
    fn fresh(&mut self, count: usize) -> Slot {
        let first = self.nodes.next_idx();
        self.nodes.resize(first.index() + count, Node::Unknown);
        first
    }

    fn tuple(&mut self, items: &[Slot]) -> Slot {
        let tuple = self.nodes.push(Node::Tuple(items.len() as u32));
        self.nodes.extend(items.iter().map(|&item| Node::Same(item)));
        tuple
    }

    fn known(&mut self, rep: &Rep) -> Slot {
        match rep {
            Rep::Unknown => self.fresh(1),
            Rep::Lifted => LIFTED,
            Rep::Void => VOID,
            Rep::Unlifted => self.nodes.push(Node::Unlifted),
            Rep::Bytes(bytes) => self.nodes.push(Node::Bytes(*bytes)),
            Rep::Tuple(items) => {
                let items: Few<Slot> = items.iter().map(|item| self.known(item)).collect();
                self.tuple(&items)
            }
        }
    }

    fn learn(&mut self, slot: Slot, rep: &Rep) {
        let known = self.known(rep);
        self.unify(slot, known);
    }

    /// Where the two conflict, each keeps what it had.
    fn unify(&mut self, a: Slot, b: Slot) {
        let (a, b) = (self.shorten(a), self.shorten(b));
        match (self.nodes[a], self.nodes[b]) {
            _ if a == b => {}
            (Node::Unknown, Node::Unknown) => self.nodes[a.max(b)] = Node::Same(a.min(b)),
            (Node::Unknown, _) => self.nodes[a] = Node::Same(b),
            (_, Node::Unknown) => self.nodes[b] = Node::Same(a),
            (Node::Tuple(count), Node::Tuple(other)) if count == other => {
                self.nodes[a] = Node::Same(b);
                deeper(|| (1..=count as usize).for_each(|item| self.unify(a + item, b + item)));
            }
            _ => {}
        }
    }

    fn shorten(&mut self, mut slot: Slot) -> Slot {
        let root = self.root(slot);
        while let Node::Same(next) = self.nodes[slot] {
            self.nodes[slot] = Node::Same(root);
            slot = next;
        }
        root
    }

    /// Returns the call's result, unless there are more arguments than parameters.
    fn apply(&mut self, function: &Callable, arguments: &[Slot]) -> Option<Slot> {
        function
            .params
            .iter()
            .zip(arguments)
            .for_each(|(&param, &argument)| self.unify(param, argument));
        (arguments.len() <= function.params.len()).then_some(if arguments.len() == function.params.len() {
            function.result
        } else {
            LIFTED
        })
    }
}

fn slot_of(binder: BinderId) -> Slot {
    Slot::new(FIRST_BINDER + binder.index())
}

struct Inference<'a> {
    dump: &'a Dump,
    tree: &'a Tree,
    reps: Reps,
    open_calls: Vec<OpenCall>,
}

impl Inference<'_> {
    /// Makes a function callable before its body has been seen.
    fn declare(&mut self, binder: BinderId, value: ExprId) {
        let params: Few<Slot> = self.tree.function(value).0.into_iter().map(slot_of).collect();
        if params.is_empty() {
            return;
        }
        let function = Callable {
            params,
            result: self.reps.fresh(1),
        };
        // Arrows hide behind newtypes such as `IO`, so the type may have too few.
        if let Some(typed) = self.typed_function(binder)
            && let Some(result) = self.reps.apply(&typed, &function.params)
        {
            self.reps.unify(function.result, result);
        }
        self.reps.functions.insert(binder, function);
    }

    fn typed_function(&mut self, binder: BinderId) -> Option<Callable> {
        let ty = self.tree.binders[binder].ty;
        let signature = (!ty.is_empty()).then(|| Signature::parse(self.dump.slice(ty)))?;
        let mut params = Few::new();
        for param in &signature.params {
            match (signature.rep(param), self.dump.language) {
                (Rep::Tuple(items), Language::Stg) => params.extend(items.iter().map(|item| self.reps.known(item))),
                (rep, _) => params.push(self.reps.known(&rep)),
            }
        }
        Some(Callable {
            params,
            result: self.returned(&signature.rep(signature.result)),
        })
    }

    /// STG has dropped the state token from returned tuples.
    fn returned(&mut self, rep: &Rep) -> Slot {
        match (rep, self.dump.language) {
            (Rep::Tuple(items), Language::Stg) => self.reps.known(&Rep::Tuple(
                items.iter().filter(|&item| *item != Rep::Void).cloned().collect(),
            )),
            _ => self.reps.known(rep),
        }
    }

    fn define(&mut self, binder: BinderId, value: ExprId) {
        let slot = self.infer(value);
        self.reps.unify(slot_of(binder), slot);
        if let Some(result) = self.reps.functions.get(&binder).map(|function| function.result) {
            self.reps.unify(result, self.reps.of_expr[self.tree.function(value).1]);
        }
    }

    fn infer(&mut self, expr: ExprId) -> Slot {
        let erased = self.tree.erased(expr);
        let slot = deeper(|| self.infer_erased(erased));
        self.reps.of_expr[erased] = slot;
        self.reps.of_expr[expr] = slot;
        slot
    }

    fn infer_erased(&mut self, expr: ExprId) -> Slot {
        let tree = self.tree;
        match tree[expr] {
            Expr::Var {
                binder: Some(binder), ..
            } => slot_of(binder),
            Expr::Var { binder: None, .. } | Expr::App { .. } => self.call(expr),
            Expr::Literal => self.reps.known(&literal_rep(self.dump, expr)),
            Expr::Type | Expr::Coercion => VOID,
            Expr::Foreign => LIFTED,
            Expr::Tuple { unboxed, items } => {
                let items: Few<Slot> = tree[items].iter().map(|&item| self.infer(item)).collect();
                self.tuple(unboxed, &items)
            }
            Expr::Lambda { body, .. } | Expr::Closure { body, .. } => {
                self.infer(body);
                LIFTED
            }
            Expr::Cast { body, .. } | Expr::Tick { body, .. } => self.infer(body),
            Expr::Let { kind, binds, body } => {
                tree[binds]
                    .iter()
                    .for_each(|bind| self.declare(bind.binder, bind.value));
                tree[binds].iter().for_each(|bind| self.define(bind.binder, bind.value));
                let result = self.infer(body);
                for bind in tree[binds].iter().filter(|_| kind.join) {
                    self.reps.unify(result, self.reps.of_expr[tree.function(bind.value).1]);
                }
                result
            }
            Expr::Case {
                scrutinee,
                binder,
                alts,
            } => {
                let (scrutinee, result) = (self.infer(scrutinee), self.reps.fresh(1));
                binder
                    .into_iter()
                    .for_each(|binder| self.reps.unify(slot_of(binder), scrutinee));
                for alt in &tree[alts] {
                    let fields: Few<Slot> = tree.values(alt.binders).map(slot_of).collect();
                    let matched = match alt.pattern {
                        Pattern::Default => scrutinee,
                        Pattern::Literal(span) => self
                            .reps
                            .known(&rep_of_literal_text(self.dump.slice(span)).unwrap_or(Rep::Bytes(8))),
                        Pattern::Constructor(name) => self.construct(name, &fields),
                        Pattern::Tuple { unboxed } => self.tuple(unboxed, &fields),
                    };
                    self.reps.unify(scrutinee, matched);
                    let body = self.infer(alt.body);
                    self.reps.unify(result, body);
                }
                result
            }
        }
    }

    fn tuple(&mut self, unboxed: bool, items: &[Slot]) -> Slot {
        if unboxed {
            return self.reps.tuple(items);
        }
        items.iter().for_each(|&item| self.reps.unify(item, LIFTED));
        LIFTED
    }

    fn construct(&mut self, name: NameId, fields: &[Slot]) -> Slot {
        let printed = &self.tree[name];
        if names::is_unboxed_constructor(printed) {
            return match printed.contains('|') {
                // A tag and one slot, which is right for sums whose alternatives hold one pointer.
                true => self.reps.known(&Rep::Tuple([Rep::Bytes(8), Rep::Lifted].into())),
                false if fields.is_empty() => VOID,
                false => self.reps.tuple(fields),
            };
        }
        if !fields.is_empty() {
            let first = self
                .reps
                .fields
                .get(&(name, fields.len()))
                .copied()
                .unwrap_or_else(|| self.reps.fresh(fields.len()));
            self.reps.fields.insert((name, fields.len()), first);
            fields
                .iter()
                .enumerate()
                .for_each(|(index, &field)| self.reps.unify(first + index, field));
        }
        LIFTED
    }

    fn call(&mut self, expr: ExprId) -> Slot {
        let (head, argument_exprs) = self.tree.call(expr);
        let arguments: Few<Slot> = argument_exprs.iter().map(|&argument| self.infer(argument)).collect();
        let callee = match self.tree[head] {
            Expr::Var { name, binder: None } => match (self.tree.unqualified(name), &argument_exprs[..]) {
                (bare, []) if names::is_void(bare) => return VOID,
                ("runRW#", [action]) | ("keepAlive#", [_, _, action])
                    if let ([state], body) = (&self.tree.function(*action).0[..], self.tree.function(*action).1) =>
                {
                    self.reps.unify(slot_of(*state), VOID);
                    return self.reps.of_expr[body];
                }
                (bare, _) if names::is_bare_constructor(bare) => return self.construct(name, &arguments),
                _ => Some(name),
            },
            Expr::Var {
                binder: Some(binder), ..
            } => {
                self.reps.unify(slot_of(binder), LIFTED);
                let own = self
                    .reps
                    .functions
                    .get(&binder)
                    .cloned()
                    .and_then(|function| self.reps.apply(&function, &arguments));
                if let Some(result) = own.or_else(|| {
                    self.typed_function(binder)
                        .and_then(|typed| self.reps.apply(&typed, &arguments))
                }) {
                    return result;
                }
                None
            }
            Expr::Foreign => {
                let text = self.dump.slice(self.tree.span(head));
                let ty = text
                    .split_once(" :: ")
                    .map(|(_, ty)| ty.rsplit_once('}').map_or(ty, |(ty, _)| ty));
                let result = self.reps.fresh(1);
                if let Some(ty) = ty {
                    let facts = Facts::of_type(Default::default(), 0, Default::default(), ty);
                    self.apply_facts(
                        &facts,
                        &Callable {
                            params: arguments,
                            result,
                        },
                    );
                }
                return result;
            }
            _ => {
                let function = self.infer(head);
                self.reps.unify(function, LIFTED);
                None
            }
        };
        let result = self.reps.fresh(1);
        self.open_calls.push(OpenCall {
            callee,
            call: Callable {
                params: arguments,
                result,
            },
        });
        result
    }

    fn apply_facts(&mut self, facts: &Facts, call: &Callable) {
        facts
            .params
            .iter()
            .zip(&call.params)
            .for_each(|(rep, &argument)| self.reps.learn(argument, rep));
        if call.params.len() == facts.params.len() {
            let result = self.returned(&facts.result);
            self.reps.unify(call.result, result);
        } else if call.params.len() < facts.params.len() {
            self.reps.unify(call.result, LIFTED);
        }
    }

    fn consult(&mut self, imports: &Imports) {
        let calls = std::mem::take(&mut self.open_calls);
        for guessed in [false, true] {
            let facts = |name| {
                imports
                    .get(name)
                    .filter(|import| import.guessed == guessed)
                    .map(|import| &import.facts)
            };
            for open in &calls {
                if let Some(facts) = open.callee.and_then(facts) {
                    self.apply_facts(facts, &open.call);
                }
            }
            let mut constructors: Vec<_> = self.reps.fields.iter().map(|(&key, &first)| (key, first)).collect();
            constructors.sort_unstable();
            for ((name, count), first) in constructors {
                let fields = facts(name)
                    .into_iter()
                    .filter(|facts| count <= facts.params.len())
                    .flat_map(|facts| &facts.params[..count]);
                fields
                    .enumerate()
                    .for_each(|(index, rep)| self.reps.learn(first + index, rep));
            }
        }
        if self.dump.language == Language::Core {
            calls.iter().for_each(|open| self.assume_state_passing(open));
        }
    }

    /// An unknown function that returns an unboxed tuple is all but always an `IO` or `ST` action,
    /// which takes the state token last and returns it first.
    fn assume_state_passing(&mut self, open: &OpenCall) {
        let result = self.reps.shorten(open.call.result);
        let (Node::Tuple(1..), Some(&last)) = (self.reps.nodes[result], open.call.params.last()) else {
            return;
        };
        let (taken, returned) = (self.reps.rep(last, 0), self.reps.rep(result + 1, 0));
        let is_worker = open.callee.is_some_and(|name| self.tree[name].contains("$w"));
        if matches!(
            (taken, returned, is_worker),
            (Rep::Void, Rep::Unknown, _) | (Rep::Unknown, Rep::Void, _) | (Rep::Unknown, Rep::Unknown, false)
        ) {
            self.reps.unify(last, VOID);
            self.reps.unify(result + 1, VOID);
        }
    }
}

/// A number without `#` is an `Integer` from GHC 8.0 on, and a machine word before.
pub fn literal_rep(dump: &Dump, literal: ExprId) -> Rep {
    let bare_number = if dump.dialect.oldest < 800 {
        Rep::Bytes(8)
    } else {
        Rep::Lifted
    };
    rep_of_literal_text(dump.slice(dump.tree.span(literal))).unwrap_or(bare_number)
}

fn rep_of_literal_text(text: &str) -> Option<Rep> {
    let text = text.trim_matches(['(', ')']);
    Some(match text.as_bytes().first()? {
        b'"' | b'\'' => Rep::Bytes(8),
        b'R' => Rep::Unknown,
        b'_' if text.starts_with("__integer") || text.starts_with("__natural") => Rep::Lifted,
        b'_' if text.starts_with("__float") => Rep::Bytes(4),
        b'_' => Rep::Bytes(8),
        _ => match text.split_once('#')? {
            (number, "") if number.contains('.') => Rep::Bytes(4),
            (_, suffix) => Rep::Bytes(
                suffix
                    .trim_start_matches(|c: char| !c.is_ascii_digit())
                    .parse::<u8>()
                    .map_or(8, |bits| (bits / 8).clamp(1, 8)),
            ),
        },
    })
}
