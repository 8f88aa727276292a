//! Classifies Haskell source for highlighting. It only has to look right.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Plain,
    Keyword,
    Constructor,
    Literal,
    Comment,
}

const KEYWORDS: [&str; 25] = [
    "case",
    "class",
    "data",
    "default",
    "deriving",
    "do",
    "else",
    "forall",
    "foreign",
    "if",
    "import",
    "in",
    "infix",
    "infixl",
    "infixr",
    "instance",
    "let",
    "module",
    "newtype",
    "of",
    "pattern",
    "qualified",
    "then",
    "type",
    "where",
];

/// Each line of `text` as classified pieces. In `literate` source, all but marked code is comment.
pub fn highlight(text: &str, literate: bool) -> impl Iterator<Item = Vec<(Class, &str)>> {
    let (mut comment_depth, mut in_code_block) = (0u32, false);
    text.lines().map(move |line| {
        in_code_block &= !line.starts_with("\\end{code}");
        if literate && !in_code_block && !line.starts_with('>') {
            in_code_block = line.starts_with("\\begin{code}");
            return vec![(Class::Comment, line)];
        }
        let (mut pieces, mut at) = (Vec::<(Class, &str)>::new(), 0);
        while at < line.len() {
            let (class, length) = token(&line[at..], &mut comment_depth);
            at += length;
            let merged = pieces
                .pop_if(|(last, _)| *last == class)
                .map_or(0, |(_, last)| last.len());
            pieces.push((class, &line[at - length - merged..at]));
        }
        pieces
    })
}

fn token(rest: &str, comment_depth: &mut u32) -> (Class, usize) {
    let run = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
    let first = rest.chars().next().unwrap_or(' ');
    if rest.starts_with("{-") || (*comment_depth > 0 && rest.starts_with("-}")) {
        *comment_depth = if first == '{' {
            *comment_depth + 1
        } else {
            *comment_depth - 1
        };
        return (Class::Comment, 2);
    }
    match first {
        _ if *comment_depth > 0 => (Class::Comment, first.len_utf8()),
        '"' => (Class::Literal, quoted(rest, '"').unwrap_or(rest.len())),
        '\'' => quoted(&rest[..rest.floor_char_boundary(8)], '\'')
            .filter(|&length| rest.starts_with("'\\") || rest[..length].chars().count() == 3)
            .map_or((Class::Plain, 1), |length| (Class::Literal, length)),
        '0'..='9' => (Class::Literal, run(|c| c.is_ascii_alphanumeric() || c == '_')),
        _ if first.is_alphabetic() || first == '_' => {
            let length = run(|c| c.is_alphanumeric() || c == '_' || c == '\'');
            let class = if first.is_uppercase() {
                Class::Constructor
            } else {
                Class::Plain
            };
            (
                if KEYWORDS.contains(&&rest[..length]) {
                    Class::Keyword
                } else {
                    class
                },
                length,
            )
        }
        _ => match &rest[..run(|c| "!#$%&*+./<=>?@\\^|-~:".contains(c))] {
            operator if operator.len() >= 2 && operator.bytes().all(|byte| byte == b'-') => {
                (Class::Comment, rest.len())
            }
            operator => (Class::Plain, operator.len().max(first.len_utf8())),
        },
    }
}

fn quoted(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\\') => drop(characters.next()),
            (at, c) if c == quote => return Some(at + 1),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(text: &str, class: Class) -> Vec<&str> {
        highlight(text, false)
            .flatten()
            .filter(|&(own, _)| own == class)
            .map(|(_, piece)| piece)
            .collect()
    }

    #[test]
    fn comments_nest_and_operators_are_not_comments() {
        assert_eq!(
            marked("a --> b {- x {- y -}\n z -} c -- d", Class::Comment),
            ["{- x {- y -}", " z -}", "-- d"]
        );
    }

    #[test]
    fn primes_and_escapes_do_not_end_literals() {
        assert_eq!(
            marked(r#"f' '"' "a\"\\" x' '\''"#, Class::Literal),
            [r#"'"'"#, r#""a\"\\""#, r"'\''"]
        );
    }
}
