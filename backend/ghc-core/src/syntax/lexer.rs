//! Splits dump text into tokens.
//!
//! GHC's printer puts spaces between tokens, and its names mix letters, operator characters and
//! brackets freely (`$fShow(,)_$c>>=`). So a name is simply all that lies between delimiters.
//! Types and IdInfo are not tokenised but skipped by matching brackets.

use super::{Span, TickKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Name,
    Literal,
    Tick(TickKind),
    Backslash,
    Arrow,
    Equals,
    DoubleColon,
    At,
    AtTilde,
    Cast,
    Case,
    Of,
    In,
    /// `let`, `join` and their kin, together with the opening brace.
    Let,
    Open,
    Close,
    OpenUnboxed,
    CloseUnboxed,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    Comma,
    Semicolon,
    Stray,
    End,
}

#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

impl Token {
    pub fn span(self) -> Span {
        Span::new(self.start, self.end)
    }
}

/// Reads `text` up to its end, so slicing the text confines the lexer to one binding.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    text: &'a [u8],
}

const fn byte_set(members: &[u8]) -> [bool; 256] {
    let (mut set, mut index) = ([false; 256], 0);
    while index < members.len() {
        set[members[index] as usize] = true;
        index += 1;
    }
    set
}

const DELIMITERS: [bool; 256] = byte_set(b" \t\r\n()[]{},;`\"\0");
const STRUCTURAL: [bool; 256] = byte_set(b"()[]{}\"'");
const SYMBOLS: [bool; 256] = byte_set(b"!#$%&*+./<=>?@\\^|-~:");

pub fn is_symbol(byte: u8) -> bool {
    SYMBOLS[byte as usize]
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes() }
    }

    /// 0 past the end.
    #[inline]
    pub fn byte(self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    #[inline]
    pub fn skip_space(self, mut at: usize) -> usize {
        loop {
            // Indentation is most of a dump.
            while self.text[at..].starts_with(b"        ") {
                at += 8;
            }
            if !self.byte(at).is_ascii_whitespace() {
                return at;
            }
            at += 1;
            while self.byte(at) == b' ' && self.byte(at + 7) != b' ' {
                at += 1;
            }
        }
    }

    /// The first token at or after `from`.
    #[inline]
    pub fn token(self, from: usize) -> Token {
        let start = self.skip_space(from);
        let (kind, end) = match self.text[start..] {
            [] => (Kind::End, start),
            [b'(' | b'[', ..] if self.bracket_name(start).is_some() => (Kind::Name, self.word_end(start)),
            [b'(', b'#', space, ..] if space.is_ascii_whitespace() => (Kind::OpenUnboxed, start + 2),
            [b'#', b')', ..] if start > 0 && self.byte(start - 1).is_ascii_whitespace() => {
                (Kind::CloseUnboxed, start + 2)
            }
            [b'(', ..] => (Kind::Open, start + 1),
            [b')', ..] => (Kind::Close, start + 1),
            [b'[', ..] => (Kind::OpenBracket, start + 1),
            [b']', ..] => (Kind::CloseBracket, start + 1),
            [b'{', ..] => (Kind::OpenBrace, start + 1),
            [b'}', ..] => (Kind::CloseBrace, start + 1),
            [b',', ..] => (Kind::Comma, start + 1),
            [b';', ..] => (Kind::Semicolon, start + 1),
            [b'`', b'c', b'a', b's', b't', b'`', ..] => (Kind::Cast, start + 6),
            [b'`' | 0, ..] => (Kind::Stray, start + 1),
            [b'"' | b'\'', ..] => match self.quoted(start) {
                Some(end) => (Kind::Literal, self.word_end(end)),
                None => (Kind::Stray, start + 1),
            },
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => (Kind::Literal, self.word_end(start)),
            [b'@', b'~', b' ' | b'\r' | b'\n' | b'(' | b'<' | b'a'..=b'z', ..] => (Kind::AtTilde, start + 2),
            [b'@', b'*', next, ..] if !is_symbol(next) => (Kind::At, start + 1),
            [b'@', next, ..] if !is_symbol(next) => (Kind::At, start + 1),
            _ => self.word(start),
        };
        Token { kind, start, end }
    }

    #[inline]
    fn word(self, start: usize) -> (Kind, usize) {
        let end = self.word_end(start);
        let kind = match &self.text[start..end] {
            b"\\" => Kind::Backslash,
            b"->" => Kind::Arrow,
            b"=" => Kind::Equals,
            b"::" => Kind::DoubleColon,
            b"case" => Kind::Case,
            b"of" => Kind::Of,
            b"in" => Kind::In,
            b"let" | b"letrec" | b"join" | b"joinrec" | b"let!" | b"let-no-escape" => {
                let brace = self.skip_space(end);
                if self.byte(brace) == b'{' {
                    return (Kind::Let, brace + 1);
                }
                Kind::Name
            }
            [b's' | b't' | b'h' | b'b', ..] => return self.tick(start).unwrap_or((Kind::Name, end)),
            _ => Kind::Name,
        };
        (kind, end)
    }

    /// A label may hold brackets and `>`, so it ends only at a `>` before white space.
    fn tick(self, start: usize) -> Option<(Kind, usize)> {
        let rest = &self.text[start..];
        let kind = match rest {
            [b's', b'c', b'c', b'<', ..] => TickKind::Scope,
            [b's', b'r', b'c', b'<', ..] => TickKind::Source,
            [b't', b'i', b'c', b'k', b'<', ..] => TickKind::Count,
            [b'h', b'p', b'c', b'<', ..] => TickKind::Other,
            _ if rest.starts_with(b"scctick<") => TickKind::ScopeAndCount,
            _ if rest.starts_with(b"break<") => {
                return Some((
                    Kind::Tick(TickKind::Other),
                    self.group_end(start + memchr::memchr(b'(', rest)?)?,
                ));
            }
            _ => return None,
        };
        let mut stops = memchr::memchr2_iter(b'>', b'\n', rest).take_while(|&at| rest[at] == b'>');
        let close = stops.find(|&at| self.byte(start + at + 1) <= b' ')?;
        Some((Kind::Tick(kind), start + close + 1))
    }

    #[inline]
    fn word_end(self, mut at: usize) -> usize {
        loop {
            while !DELIMITERS[self.byte(at) as usize] {
                at += 1;
            }
            match self.bracket_name(at) {
                Some(end) => at = end,
                None => return at,
            }
        }
    }

    /// The end of `[]`, `()`, `(,,)`, `(->)`, `(#,#)`, `(%,%)` or `(# |_ #)`, which are names or
    /// parts of names.
    #[inline]
    fn bracket_name(self, at: usize) -> Option<usize> {
        let closed = |inner: &[u8], close: &[u8]| {
            let open = close.len();
            let length = self.text[at + open..]
                .iter()
                .take_while(|byte| inner.contains(byte))
                .count();
            self.text[at + open + length..]
                .starts_with(close)
                .then_some(at + 2 * open + length)
        };
        match self.text[at..] {
            [b'[', b']', ..] => Some(at + 2),
            [b'(', b'-', b'>', b')', ..] => Some(at + 4),
            [b'(', b',' | b')', ..] => closed(b",", b")"),
            [b'(', b'%', ..] => closed(b", ", b"%)"),
            // `(# _, _ #)` and `(# _ #)` are patterns, not names.
            [b'(', b'#', ..] => {
                closed(b", ", b"#)").or_else(|| closed(b"|_ ", b"#)").filter(|&end| self.text[at..end].contains(&b'|')))
            }
            _ => None,
        }
    }

    /// The end of the string or character literal that starts at `start`.
    fn quoted(self, start: usize) -> Option<usize> {
        let rest = &self.text[start + 1..];
        if self.text[start] == b'\'' {
            let length = match rest {
                [b'\\', _, tail @ ..] => 2 + tail.iter().take(8).position(|&byte| byte == b'\'')?,
                [_, b'\'', ..] => 1,
                _ => return None,
            };
            return Some(start + length + 2);
        }
        let mut at = 0;
        loop {
            at += memchr::memchr2(b'"', b'\\', rest.get(at..)?)?;
            match rest[at..] {
                [b'"', ..] => return Some(start + at + 2),
                // A gap: backslash, white space, backslash.
                [_, space, ..] if space.is_ascii_whitespace() => at += 2 + memchr::memchr(b'\\', &rest[at + 1..])?,
                [_, b'^', ..] => at += 3,
                _ => at += 2,
            }
        }
    }

    /// The end of the bracketed group that opens at `start`.
    pub fn group_end(self, start: usize) -> Option<usize> {
        let (mut at, mut depth) = (start, 0u32);
        loop {
            at += self
                .text
                .get(at..)?
                .iter()
                .position(|&byte| STRUCTURAL[byte as usize])?;
            match self.text[at] {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' if depth <= 1 => return Some(at + 1),
                b')' | b']' | b'}' => depth -= 1,
                _ => at = self.past_quote(at) - 1,
            }
            at += 1;
        }
    }

    /// A `'` may also be a prime in a name, or promote a constructor.
    fn past_quote(self, at: usize) -> usize {
        let before = if at > 0 { self.text[at - 1] } else { b' ' };
        let is_prime = self.text[at] == b'\'' && !DELIMITERS[before as usize] && before != b'@' && before != b'<';
        if is_prime {
            at + 1
        } else {
            self.quoted(at).unwrap_or(at + 1)
        }
    }

    /// The end of a type or coercion with no space outside brackets.
    pub fn atom_end(self, mut at: usize) -> Option<usize> {
        loop {
            at = match self.byte(at) {
                b'(' | b'[' | b'{' => self.group_end(at)?,
                b'"' | b'\'' => self.past_quote(at),
                byte if DELIMITERS[byte as usize] => return Some(at),
                _ => at + 1,
            };
        }
    }

    /// The end of a type that has no terminator: it stops at an unmatched bracket, at a word that
    /// cannot be in a type, or where a line is indented no further than `column`.
    pub fn type_end(self, start: usize, column: usize) -> Option<usize> {
        let mut end = start;
        loop {
            let next = self.skip_space(end);
            if memchr::memrchr(b'\n', &self.text[end..next]).is_some_and(|newline| next - (end + newline + 1) <= column)
            {
                return Some(end);
            }
            // Backquotes are infix type constructors, unless they are a cast.
            let infix = self.byte(next) == b'`' && !self.text[next..].starts_with(b"`cast`");
            let atom_end = self.atom_end(next + usize::from(infix))?;
            if matches!(&self.text[next..atom_end], b"" | b"=" | b"of" | b"#") {
                return Some(end);
            }
            end = atom_end;
        }
    }

    /// How far `at` is into its line, if only indentation comes before it.
    pub fn indentation(self, at: usize) -> Option<usize> {
        let spaces = self.text[..at].iter().rev().take_while(|&&byte| byte == b' ').count();
        (at == spaces || self.text[at - spaces - 1] == b'\n').then_some(spaces)
    }

    /// How far `at` is into its line, looking back no further than any real line is indented.
    pub fn column(self, at: usize) -> usize {
        self.indentation(at).unwrap_or_else(|| {
            let near = &self.text[at.saturating_sub(1 << 10)..at];
            near.iter()
                .rev()
                .take_while(|&&byte| byte != b'\n')
                .filter(|&&byte| byte & 0xC0 != 0x80)
                .count()
        })
    }
}
