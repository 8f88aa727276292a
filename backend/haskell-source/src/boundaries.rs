//! Finds where top-level declarations start by indentation, for code that does not parse.

/// The offsets of the lines that start a declaration, between 0 and the length of the code.
pub(crate) fn declaration_boundaries(code: &str) -> Vec<usize> {
    let mut boundaries = vec![0];
    let mut top_level = None;
    let mut is_in_header = false;
    let mut comment_depth = 0;
    let mut offset = 0;
    for line in code.split_inclusive('\n') {
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        if comment_depth == 0 {
            let mut words = content.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '\'');
            if top_level.is_none() && (is_in_header || words.next() == Some("module")) {
                is_in_header = !words.any(|word| word == "where");
            } else if content.starts_with(can_start_declaration) && indent <= *top_level.get_or_insert(indent) {
                boundaries.push(offset);
            }
        }
        comment_depth = comment_depth_after(content, comment_depth);
        offset += line.len();
    }
    boundaries.push(code.len());
    boundaries.dedup();
    boundaries
}

fn can_start_declaration(character: char) -> bool {
    character.is_alphanumeric() || "_([!~$".contains(character)
}

/// How many block comments are open at the end of the line.
fn comment_depth_after(line: &str, mut depth: usize) -> usize {
    let mut is_in_string = false;
    let mut rest = line.as_bytes();
    loop {
        rest = match rest {
            [] => return depth,
            [b'\\', _, after @ ..] if is_in_string => after,
            [b'"', after @ ..] if depth == 0 => {
                is_in_string = !is_in_string;
                after
            }
            [_, after @ ..] if is_in_string => after,
            [b'\'', b'"', b'\'', after @ ..] => after,
            [b'-', b'-', ..] if depth == 0 => return 0,
            [b'{', b'-', after @ ..] => {
                depth += 1;
                after
            }
            [b'-', b'}', after @ ..] => {
                depth = depth.saturating_sub(1);
                after
            }
            [_, after @ ..] => after,
        };
    }
}
