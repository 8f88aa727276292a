//! Hides the constructs of `hsc2hs`, such as `#{size int}`, from the parser.

const KEYWORDS: [&str; 9] = [
    "alignment",
    "const",
    "const_str",
    "offset",
    "peek",
    "poke",
    "ptr",
    "size",
    "type",
];

/// Overwrites each construct, byte for byte, with a constructor. That can stand for an
/// expression, a pattern or a type alike.
pub(crate) fn mask_constructs(line: &str) -> String {
    let mut masked = String::with_capacity(line.len());
    let mut rest = line;
    while let Some((before, after)) = rest.split_once('#') {
        masked.push_str(before);
        let length = construct_length(after);
        if length == 0 {
            masked.push('#');
        } else {
            masked.push_str(&"X".repeat(1 + length));
        }
        rest = &after[length..];
    }
    masked.push_str(rest);
    masked
}

/// The length of the construct that follows a `#`, or 0 if there is none.
fn construct_length(text: &str) -> usize {
    if text.starts_with('{') {
        return text.find('}').map_or(text.len(), |brace| brace + 1);
    }
    let mut words = text.trim_start().split(|c: char| !c.is_ascii_alphabetic() && c != '_');
    if !words.next().is_some_and(|word| KEYWORDS.contains(&word)) {
        return 0;
    }
    // Without braces, it runs to a bracket that it did not open.
    let mut depth = 0;
    for (offset, character) in text.char_indices() {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth == 0 => return offset,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    text.trim_end().len()
}
