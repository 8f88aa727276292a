//! A binding in the form from which GHC generates code: every argument is an atom, and every
//! closure has a statement of its own.

use index_vec::IndexVec;

use super::{Cause, Constructor, Doubt};
use crate::syntax::{BinderId, BindingId, ExprId, Few, NameId};

index_vec::define_index_type! { pub struct CodeId = u32; }

pub type Codes = IndexVec<CodeId, Code>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    Local(BinderId),
    /// The variable that GHC invents, and calls `sat`, to name this expression.
    Temporary(ExprId),
    /// The value that this `case` matched, where the dump leaves out its binder.
    Matched(ExprId),
    /// A parameter that eta-expansion added.
    Supplied,
    Top(BindingId),
    Import(NameId),
    Literal(ExprId),
    Void,
}

#[derive(Debug)]
pub enum Code {
    /// Evaluates `callee`, and applies it to any arguments. `missing` more would be needed to run it.
    Call {
        callee: Atom,
        arguments: Vec<Atom>,
        missing: usize,
        at: ExprId,
    },
    Construct {
        constructor: Constructor,
        fields: Vec<Atom>,
        missing: usize,
        at: ExprId,
    },
    /// A primop, a foreign call or an unboxed tuple.
    Primitive {
        name: Option<NameId>,
        arguments: Vec<Atom>,
        at: ExprId,
    },
    Function {
        params: Few<BinderId>,
        body: CodeId,
        at: ExprId,
    },
    /// A thunk that the dump itself spells out, as STG does.
    Thunk {
        body: CodeId,
    },
    Block {
        statements: Vec<Statement>,
        result: CodeId,
    },
    Case {
        scrutinee: CodeId,
        binder: Atom,
        branches: Vec<Branch>,
        at: ExprId,
    },
    Tick {
        tick: ExprId,
        body: CodeId,
    },
}

#[derive(Debug)]
pub struct Branch {
    pub constructor: Option<Constructor>,
    pub fields: Vec<BinderId>,
    pub body: CodeId,
}

#[derive(Debug)]
pub enum Statement {
    /// Builds objects, which may refer to each other.
    Allocate(Vec<Object>),
    Evaluate {
        variable: Atom,
        code: CodeId,
    },
    /// Join points, as functions that are never built.
    Labels(Vec<(BinderId, CodeId)>),
}

#[derive(Debug, Clone, Copy)]
pub struct Object {
    pub variable: Atom,
    pub value: CodeId,
    pub at: ExprId,
    pub cause: Cause,
    pub doubt: Option<Doubt>,
}
