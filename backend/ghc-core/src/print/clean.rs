//! Prints Core from its syntax tree, in Haskell's layout and without what [`Detail`] hides.
//!
//! Each expression is first tried on one line, and laid out over several if that overflows. A `case`
//! with one branch and a `let` keep their body at their own indentation, so that code which merely
//! does one thing after another does not drift to the right.

use std::ops::Range;

use foldhash::HashMap;

use super::naming::Naming;
use super::{Detail, Line, Listing, Role, shortened, tidy};
use crate::dump::Dump;
use crate::program::Module;
use crate::sites::LocalSiteId;
use crate::syntax::{
    Alt, Bind, BinderId, BinderKind, Binders, BindingId, Expr, ExprId, LetKind, Pattern, Span, Tree, deeper,
};

const WIDTH: usize = 76;
/// However deep the indentation, a line may hold this much.
const MIN_ROOM: usize = 44;
const MAX_INDENT: usize = 160;

pub fn clean(module: &Module, binding: BindingId, detail: Detail, window: Range<usize>) -> Listing {
    let (dump, tree) = (&module.dump, &module.dump.tree);
    let mut sites: HashMap<ExprId, Vec<LocalSiteId>> = HashMap::default();
    module
        .sites_of(binding)
        .for_each(|site| sites.entry(module.sites[site].expr).or_default().push(site));
    let naming = Naming::new(dump, binding, detail);
    let mut printer = Printer {
        dump,
        tree,
        detail,
        naming,
        sites,
        listing: Listing::new(window),
        line: Line::default(),
        used: 0,
        site: None,
        flat: false,
    };
    let bind = Bind {
        binder: tree.bindings[binding].binder,
        value: tree.bindings[binding].value,
    };
    let _ = printer.definition(bind, 0, true);
    printer.listing.add(printer.line);
    printer.listing
}

/// An attempt at one line does not fit, or the listing has all the lines that it wants.
struct Overflow;

type Printed = Result<(), Overflow>;

struct Printer<'a> {
    dump: &'a Dump,
    tree: &'a Tree,
    detail: Detail,
    naming: Naming<'a>,
    sites: HashMap<ExprId, Vec<LocalSiteId>>,
    listing: Listing,
    line: Line,
    /// Characters on the line, after its indentation.
    used: usize,
    site: Option<LocalSiteId>,
    flat: bool,
}

impl Printer<'_> {
    fn put(&mut self, text: &str, role: Role) -> Printed {
        self.used += text.chars().count();
        if self.listing.shows_next_line() {
            self.line.push(text, role, self.site);
        }
        if self.flat && self.used > WIDTH.saturating_sub(self.line.indent).max(MIN_ROOM) {
            Err(Overflow)
        } else {
            Ok(())
        }
    }

    fn plain(&mut self, text: &str) -> Printed {
        self.put(text, Role::Plain)
    }

    fn tidied(&mut self, span: Span, role: Role) -> Printed {
        self.put(
            &tidy(self.dump.slice(span), self.detail, self.dump.dialect.has_uniques),
            role,
        )
    }

    fn new_line(&mut self, indent: usize) -> Printed {
        if self.flat || self.listing.is_unfinished() {
            return Err(Overflow);
        }
        self.listing.add(std::mem::replace(
            &mut self.line,
            Line {
                indent: indent.min(MAX_INDENT),
                ..Line::default()
            },
        ));
        self.used = 0;
        Ok(())
    }

    /// Whether `print` fitted on the current line. If not, it leaves no trace.
    fn fits(&mut self, print: impl FnOnce(&mut Self) -> Printed) -> Result<bool, Overflow> {
        if self.flat {
            return print(self).map(|()| true);
        }
        let last_length = self.line.pieces.last().map_or(0, |last| last.text.len());
        let before = (self.line.pieces.len(), self.line.sites.len(), self.used, self.site);
        self.flat = true;
        let fitted = print(self).is_ok();
        self.flat = false;
        if !fitted {
            self.line.pieces.truncate(before.0);
            self.line
                .pieces
                .last_mut()
                .into_iter()
                .for_each(|last| last.text.truncate(last_length));
            self.line.sites.truncate(before.1);
            (self.used, self.site) = (before.2, before.3);
        }
        Ok(fitted)
    }

    /// After a space if it fits, or else from a new line.
    fn hanging(&mut self, expr: ExprId, indent: usize) -> Printed {
        if !self.fits(|printer| printer.plain(" ").and_then(|()| printer.expr(expr, indent, false)))? {
            self.new_line(indent)?;
            self.expr(expr, indent, false)?;
        }
        Ok(())
    }

    fn is_shown(&self, argument: ExprId) -> bool {
        match self.tree[argument] {
            Expr::Type => self.detail.types,
            Expr::Coercion => self.detail.casts,
            _ => true,
        }
    }

    /// What stands in the place of `expr`, if its outermost form is hidden.
    fn behind(&self, expr: ExprId) -> Option<ExprId> {
        match self.tree[expr] {
            Expr::Cast { body, .. } if !self.detail.casts => Some(body),
            Expr::Tick { body, .. } if !self.detail.ticks => Some(body),
            Expr::Lambda { params, body } if !self.detail.types && self.tree.values(params).next().is_none() => {
                Some(body)
            }
            Expr::App { fun, args } if !self.tree[args].iter().any(|&argument| self.is_shown(argument)) => Some(fun),
            _ => None,
        }
    }

    fn visible(&self, expr: ExprId) -> ExprId {
        std::iter::successors(Some(expr), |&expr| self.behind(expr))
            .last()
            .unwrap_or(expr)
    }

    fn expr(&mut self, mut expr: ExprId, indent: usize, is_argument: bool) -> Printed {
        let (outer, mut sharing) = (self.site, 0);
        loop {
            for &site in self.sites.get(&expr).into_iter().flatten() {
                // Each site is marked in the margin, so it gets a line of its own.
                if self.flat && self.line.sites.len() > sharing {
                    return Err(Overflow);
                }
                sharing += 1;
                self.line.sites.push(site);
                self.site = Some(site);
            }
            let Some(inner) = self.behind(expr) else { break };
            expr = inner;
        }
        let is_atom = matches!(
            self.tree[expr],
            Expr::Var { .. } | Expr::Literal | Expr::Type | Expr::Coercion | Expr::Foreign | Expr::Tuple { .. }
        );
        let print = |printer: &mut Self| {
            if is_atom || !is_argument {
                return printer.form(expr, indent);
            }
            printer.plain("(")?;
            printer.form(expr, indent + 1)?;
            printer.plain(")")
        };
        deeper(|| if self.fits(print)? { Ok(()) } else { print(self) })?;
        self.site = outer;
        Ok(())
    }

    fn form(&mut self, expr: ExprId, indent: usize) -> Printed {
        let (tree, span) = (self.tree, self.tree.span(expr));
        match tree[expr] {
            Expr::Var {
                binder: Some(binder), ..
            } => {
                let name = self.naming.binder(binder);
                self.put(&name, Role::Variable(binder))
            }
            Expr::Var { name, .. } => self.put(self.naming.import(name), Role::Import(name)),
            Expr::Literal => self.put(
                &shortened(&self.dump.slice(span).lines().map(str::trim_start).collect::<String>()),
                Role::Literal,
            ),
            Expr::Type | Expr::Foreign => self.tidied(span, Role::Type),
            Expr::Coercion => self.tidied(span, Role::Coercion),
            Expr::App { fun, args } => self.application(fun, &tree[args], indent),
            Expr::Tuple { unboxed, items } => self.tuple(unboxed, &tree[items], indent),
            Expr::Lambda { params, body } | Expr::Closure { params, body, .. } => {
                self.put("\\", Role::Keyword)?;
                self.binders(params, indent + 2)?;
                self.plain(" ->")?;
                self.hanging(body, indent + 2)
            }
            Expr::Let { kind, binds, body } => self.local_bindings(kind, &tree[binds], body, indent),
            Expr::Case {
                scrutinee,
                binder,
                alts,
            } => self.case(scrutinee, binder, &tree[alts], indent),
            Expr::Cast { body, coercion } => {
                self.expr(body, indent, true)?;
                if self.flat {
                    self.plain(" ")
                } else {
                    self.new_line(indent)
                }?;
                self.put("`cast`", Role::Keyword)?;
                self.plain(" ")?;
                self.tidied(coercion, Role::Coercion)
            }
            Expr::Tick { label, body, .. } => {
                let written = self.dump.slice(Span {
                    start: span.start,
                    end: label.end + 1,
                });
                self.put(written.trim_start_matches('('), Role::Tick(expr))?;
                self.hanging(body, indent)
            }
        }
    }

    fn application(&mut self, fun: ExprId, arguments: &[ExprId], indent: usize) -> Printed {
        self.expr(fun, indent, true)?;
        // Simple arguments fill the line; once one has needed its own, so do the rest.
        let mut filling = matches!(self.tree[self.visible(fun)], Expr::Var { .. });
        for &argument in arguments {
            if !self.is_shown(argument) {
                continue;
            }
            let simple = self.flat
                || matches!(
                    self.tree[self.visible(argument)],
                    Expr::Var { .. } | Expr::Literal | Expr::Type
                );
            if !(filling
                && simple
                && self.fits(|printer| printer.plain(" ").and_then(|()| printer.expr(argument, indent, true)))?)
            {
                self.new_line(indent + 2)?;
                self.expr(argument, indent + 2, true)?;
            }
            filling = simple;
        }
        Ok(())
    }

    fn tuple(&mut self, unboxed: bool, items: &[ExprId], indent: usize) -> Printed {
        let (open, close) = if unboxed { ("(# ", " #)") } else { ("(", ")") };
        self.plain(open)?;
        for (index, &item) in items.iter().enumerate() {
            if index > 0 {
                self.plain(",")?;
                if self.flat {
                    self.plain(" ")
                } else {
                    self.new_line(indent + open.len())
                }?;
            }
            self.expr(item, indent + open.len(), false)?;
        }
        self.plain(close)
    }

    fn binders(&mut self, binders: Binders, indent: usize) -> Printed {
        for binder in binders.iter() {
            let is_shown = self.detail.types || self.tree.binders[binder].kind != BinderKind::TypeVariable;
            if is_shown && !self.fits(|printer| printer.plain(" ").and_then(|()| printer.binder(binder)))? {
                self.new_line(indent)?;
                self.binder(binder)?;
            }
        }
        Ok(())
    }

    fn name(&mut self, binder: BinderId) -> Printed {
        let name = self.naming.binder(binder);
        match self.tree.binders[binder].kind {
            BinderKind::TypeVariable => self.put(&format!("@{name}"), Role::Type),
            _ if &*name == "_" => self.plain("_"),
            _ => self.put(&name, Role::Binder(binder)),
        }
    }

    fn binder(&mut self, id: BinderId) -> Printed {
        let binder = self.tree.binders[id];
        let typed = self.detail.types && !binder.ty.is_empty() && binder.kind != BinderKind::TypeVariable;
        self.plain(if typed { "(" } else { "" })?;
        self.name(id)?;
        if self.detail.id_info && !binder.usage.is_empty() {
            self.plain(" ")?;
            self.tidied(binder.usage, Role::Note)?;
        }
        if typed {
            self.plain(" :: ")?;
            self.tidied(binder.ty, Role::Type)?;
            self.plain(")")?;
        }
        Ok(())
    }

    fn definition(&mut self, Bind { binder: id, value }: Bind, indent: usize, is_top: bool) -> Printed {
        let binder = self.tree.binders[id];
        if (is_top || self.detail.types) && !binder.ty.is_empty() {
            let name = self.naming.binder(id);
            self.put(&name, Role::Variable(id))?;
            self.plain(" :: ")?;
            self.tidied(binder.ty, Role::Type)?;
            self.new_line(indent)?;
        }
        for info in [binder.usage, binder.info] {
            if self.detail.id_info && !info.is_empty() {
                self.tidied(info, Role::Note)?;
                self.new_line(indent)?;
            }
        }
        self.name(id)?;
        self.plain(" =")?;
        if matches!(self.tree[self.visible(value)], Expr::Lambda { .. }) {
            self.plain(" ")?;
            return self.expr(value, indent, false);
        }
        self.hanging(value, indent + 2)
    }

    fn local_bindings(&mut self, kind: LetKind, binds: &[Bind], body: ExprId, indent: usize) -> Printed {
        if self.flat {
            return Err(Overflow);
        }
        let keyword = [["let", "letrec"], ["join", "joinrec"]][usize::from(kind.join)][usize::from(kind.recursive)];
        self.put(keyword, Role::Keyword)?;
        let on_one_line = |printer: &mut Self| {
            printer.plain(" ")?;
            printer.definition(binds[0], indent, false)?;
            printer.plain(" ")
        };
        if binds.len() > 1 || !self.fits(on_one_line)? {
            for &bind in binds {
                self.new_line(indent + 2)?;
                self.definition(bind, indent + 2, false)?;
            }
            self.new_line(indent)?;
        }
        self.put("in", Role::Keyword)?;
        self.new_line(indent)?;
        self.expr(body, indent, false)
    }

    fn case(&mut self, scrutinee: ExprId, binder: Option<BinderId>, alts: &[Alt], indent: usize) -> Printed {
        self.put("case", Role::Keyword)?;
        if !self.fits(|printer| {
            printer
                .plain(" ")
                .and_then(|()| printer.expr(scrutinee, indent, false))
                .and_then(|()| printer.plain(" "))
        })? {
            self.new_line(indent + 2)?;
            self.expr(scrutinee, indent + 2, false)?;
            self.new_line(indent)?;
        }
        self.put("of", Role::Keyword)?;
        if let Some(binder) = binder.filter(|&binder| !alts.is_empty() && self.tree.binder_name(binder) != "_") {
            self.plain(" ")?;
            self.binder(binder)?;
            if let [only] = alts {
                // The value is matched as a whole and by its fields, like Haskell's `x@pattern`.
                let is_default = matches!(only.pattern, Pattern::Default);
                self.plain(if is_default { "" } else { "@" })?;
                return self.only_branch(only, !is_default, indent);
            }
        }
        match alts {
            [] => self.plain(" {}"),
            [only] => {
                self.plain(" ")?;
                self.only_branch(only, true, indent)
            }
            // GHC prints the default first, though it is tried last.
            [first, rest @ ..] if matches!(first.pattern, Pattern::Default) => rest
                .iter()
                .chain([first])
                .try_for_each(|alt| self.branch(alt, indent + 2)),
            _ => alts.iter().try_for_each(|alt| self.branch(alt, indent + 2)),
        }
    }

    fn only_branch(&mut self, alt: &Alt, with_pattern: bool, indent: usize) -> Printed {
        if with_pattern {
            self.pattern(alt, indent + 4)?;
        }
        self.plain(" ->")?;
        self.hanging(alt.body, indent)
    }

    fn branch(&mut self, alt: &Alt, indent: usize) -> Printed {
        self.new_line(indent)?;
        self.pattern(alt, indent + 4)?;
        self.plain(" ->")?;
        self.hanging(alt.body, indent + 2)
    }

    fn pattern(&mut self, alt: &Alt, indent: usize) -> Printed {
        match alt.pattern {
            Pattern::Default => self.put("_", Role::Keyword),
            Pattern::Literal(span) => self.put(&shortened(self.dump.slice(span)), Role::Literal),
            Pattern::Constructor(name) => {
                self.put(self.naming.import(name), Role::Import(name))?;
                self.binders(alt.binders, indent)
            }
            Pattern::Tuple { unboxed } => {
                self.plain(if unboxed { "(# " } else { "(" })?;
                for (index, binder) in alt.binders.iter().enumerate() {
                    self.plain(if index > 0 { ", " } else { "" })?;
                    self.binder(binder)?;
                }
                self.plain(if unboxed { " #)" } else { ")" })
            }
        }
    }
}
