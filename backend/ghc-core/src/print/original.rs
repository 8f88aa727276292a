//! A binding exactly as GHC printed it, classified by its syntax tree.

use std::ops::Range;

use super::{Line, Listing, Role, shortened};
use crate::dump::Dump;
use crate::sites::LocalSiteId;
use crate::syntax::lexer::{Kind, Lexer};
use crate::syntax::{BinderId, BindingId, Expr, ExprId, Span};

/// `bindings` are in the order of the text, and `sites` are expressions of theirs to mark.
pub fn original(
    dump: &Dump,
    bindings: &[BindingId],
    sites: impl Iterator<Item = (ExprId, LocalSiteId)>,
    window: Range<usize>,
) -> Listing {
    let mut marks: Vec<(Span, LocalSiteId)> = sites.map(|(expr, site)| (dump.tree.span(expr), site)).collect();
    // Popped from the end: in the order of the text, outer before inner.
    marks.sort_by_key(|&(span, site)| std::cmp::Reverse((span.start, std::cmp::Reverse(span.end), site)));
    let mut writer = Writer {
        dump,
        listing: Listing::new(window),
        line: Line::default(),
        marks,
        open: Vec::new(),
    };
    for (index, &binding) in bindings.iter().enumerate() {
        if index > 0 {
            writer.listing.add(Line::default());
        }
        let whole = dump.tree.bindings[binding].span;
        let mut at = whole.start;
        for (span, role) in known_spans(dump, binding) {
            if writer.listing.is_unfinished() {
                return writer.listing;
            }
            if span.start >= at {
                writer.unclassified(Span {
                    start: at,
                    end: span.start,
                });
                writer.write(span, role);
                at = span.end;
            }
        }
        writer.unclassified(Span {
            start: at,
            end: whole.end,
        });
        writer.listing.add(std::mem::take(&mut writer.line));
    }
    writer.listing
}

/// What the tree knows the role of, in the order of the text.
fn known_spans(dump: &Dump, binding: BindingId) -> Vec<(Span, Role)> {
    let tree = &dump.tree;
    let first = tree.bindings[binding].binder;
    let end = tree
        .bindings
        .get(binding + 1)
        .map_or(tree.binders.next_idx(), |next| next.binder);
    let mut spans = Vec::new();
    for id in (first.index()..end.index()).map(BinderId::new) {
        let binder = tree.binders[id];
        spans.extend([
            (binder.span, Role::Binder(id)),
            (binder.ty, Role::Type),
            (binder.usage, Role::Note),
            (binder.info, Role::Note),
        ]);
    }
    for expr in tree.exprs_of(binding) {
        let span = tree.span(expr);
        spans.push(match tree[expr] {
            Expr::Var {
                binder: Some(binder), ..
            } => (span, Role::Variable(binder)),
            Expr::Var { name, .. } => (span, Role::Import(name)),
            Expr::Literal => (span, Role::Literal),
            Expr::Type | Expr::Foreign => (span, Role::Type),
            Expr::Coercion => (span, Role::Coercion),
            Expr::Cast { coercion, .. } => (coercion, Role::Coercion),
            Expr::Tick { label, .. } => {
                let parentheses = dump.slice(span).bytes().take_while(|&byte| byte == b'(').count() as u32;
                (
                    Span {
                        start: span.start + parentheses,
                        end: label.end + 1,
                    },
                    Role::Tick(expr),
                )
            }
            _ => continue,
        });
    }
    spans.retain(|(span, _)| !span.is_empty());
    spans.sort_by_key(|(span, _)| span.start);
    spans
}

struct Writer<'a> {
    dump: &'a Dump,
    listing: Listing,
    line: Line,
    marks: Vec<(Span, LocalSiteId)>,
    open: Vec<(Span, LocalSiteId)>,
}

impl Writer<'_> {
    /// Keywords, punctuation, patterns and comments.
    fn unclassified(&mut self, span: Span) {
        let (text, mut at) = (&self.dump.text()[..span.end as usize], span.start as usize);
        while at < text.len() {
            let token = Lexer::new(text).token(at);
            self.write(Span::new(at, token.start), Role::Plain);
            let (end, role) = match (token.kind, token.span().of(text)) {
                (Kind::Name, "--") => (
                    text[token.start..]
                        .find('\n')
                        .map_or(text.len(), |length| token.start + length),
                    Role::Note,
                ),
                (Kind::Let, word) => (token.start + word.trim_end_matches('{').trim_end().len(), Role::Keyword),
                (Kind::Case | Kind::Of | Kind::In | Kind::Cast | Kind::Backslash, _) => (token.end, Role::Keyword),
                (Kind::Name, "__DEFAULT" | "jump" | "\\u" | "\\r" | "\\s" | "\\j") => (token.end, Role::Keyword),
                (Kind::Literal, _) => (token.end, Role::Literal),
                _ => (token.end, Role::Plain),
            };
            self.write(Span::new(token.start, end), role);
            at = end;
        }
    }

    fn write(&mut self, span: Span, role: Role) {
        if span.is_empty() {
            return;
        }
        while self.open.pop_if(|(open, _)| open.end <= span.start).is_some() {}
        while let Some(mark) = self.marks.pop_if(|(mark, _)| mark.start <= span.start) {
            self.line.sites.push(mark.1);
            self.open.push(mark);
        }
        let site = self.open.last().map(|&(_, site)| site);
        for (index, mut text) in self.dump.slice(span).split('\n').enumerate() {
            if index > 0 {
                let indent = text.len() - text.trim_start_matches(' ').len();
                self.listing.add(std::mem::replace(
                    &mut self.line,
                    Line {
                        indent,
                        ..Line::default()
                    },
                ));
                text = &text[indent..];
            }
            self.line.push(&shortened(text.trim_end_matches('\r')), role, site);
        }
    }
}
