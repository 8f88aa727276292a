//! Reads the JSON report of `+RTS -pj`.
//!
//! A JSON library would refuse many real reports: GHC leaves quotes and backslashes unescaped,
//! `-hr` writes its own lines into the file, and the tree nests deeper than libraries allow. So each
//! top-level value is found by its key, and read on its own.

use std::io::Read;

use foldhash::HashMap;
use memchr::memmem;

use crate::text::{decimal, integer, lossy};
use crate::{Centre, Cost, LocalCentreId, Problem, Problems, Profile, ReadError, Stack, StackId};

pub fn read_prof_json(mut reader: impl Read) -> Result<(Profile, Vec<Problem>), ReadError> {
    let mut text = Vec::new();
    reader.read_to_end(&mut text)?;
    let number = |key| Cursor::at_key(&text, key).map(|mut value| value.scalar());
    let strings = |key| {
        Cursor::at_key(&text, key)
            .and_then(|mut value| value.strings())
            .unwrap_or_default()
    };
    let string = |key| {
        Cursor::at_key(&text, key)
            .and_then(|mut value| value.string())
            .unwrap_or_default()
    };
    let arguments = strings("arguments").into_iter().skip(1);
    let rts = [string("program"), "+RTS".to_owned()]
        .into_iter()
        .chain(strings("rts_arguments"));
    let mut profile = Profile {
        command: rts
            .chain(["-RTS".to_owned()])
            .chain(arguments)
            .collect::<Vec<_>>()
            .join(" "),
        total_alloc: number("total_alloc").and_then(integer).unwrap_or_default(),
        total_ticks: number("total_ticks").and_then(integer).unwrap_or_default(),
        seconds: number("total_time").and_then(decimal).unwrap_or_default(),
        tick_nanoseconds: number("tick_interval")
            .and_then(integer)
            .unwrap_or_default()
            .saturating_mul(1000),
        exact: true,
        ..Profile::default()
    };

    let malformed = |what: &str| ReadError::Malformed(format!("this JSON report {what}"));
    let mut list = Cursor::at_key(&text, "cost_centres").ok_or_else(|| malformed("has no `cost_centres`"))?;
    let centres = list
        .centres()
        .ok_or_else(|| malformed(&format!("breaks off in its cost centres, at line {}", list.line())))?;
    let mut tree = Cursor::at_key(&text, "profile").ok_or_else(|| malformed("stops before its `profile`"))?;
    let mut problems = Problems::default();
    let mut nodes = Vec::new();
    if tree.nodes(&mut nodes).is_none() {
        problems.cut_at_line(
            tree.line(),
            "the tree breaks off here; the stacks after this point are missing",
        );
    }
    add_stacks(&mut profile, &nodes, centres);
    if profile.stacks.is_empty() {
        return Err(malformed("has no stacks"));
    }
    profile.sum_costs();
    Ok((profile, problems.finish()))
}

#[derive(Default)]
struct Node {
    parent: Option<usize>,
    centre: Option<u64>,
    own: Cost,
}

/// GHC lists every centre that was linked in; only those of the tree are kept.
fn add_stacks(profile: &mut Profile, nodes: &[Node], mut listed: HashMap<u64, Centre>) {
    let mut by_number: HashMap<u64, LocalCentreId> = HashMap::default();
    let mut by_identity: HashMap<Centre, LocalCentreId> = HashMap::default();
    for node in nodes {
        let Some(number) = node.centre else { break };
        let centre = *by_number.entry(number).or_insert_with(|| {
            let unlisted = || Centre {
                module: "?".to_owned(),
                name: format!("<cost centre {number}>"),
                source: String::new(),
            };
            let centre = listed.remove(&number).unwrap_or_else(unlisted);
            *by_identity
                .entry(centre)
                .or_insert_with_key(|centre| profile.centres.push(centre.clone()))
        });
        profile.stacks.push(Stack {
            parent: node.parent.map(StackId::new),
            centre,
            number: None,
            own: node.own,
        });
    }
}

struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// At the value of the first `"key":`.
    fn at_key(text: &'a [u8], key: &str) -> Option<Self> {
        let quoted = format!("\"{key}\"");
        memmem::find_iter(text, &quoted).find_map(|found| {
            let mut cursor = Self {
                text,
                at: found + quoted.len(),
            };
            cursor.eat(b':').map(|()| cursor)
        })
    }

    fn line(&self) -> u64 {
        memchr::memchr_iter(b'\n', &self.text[..self.at]).count() as u64 + 1
    }

    fn peek(&mut self) -> Option<u8> {
        self.at = self.text.len() - self.text[self.at..].trim_ascii_start().len();
        self.text.get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    /// Steps to the next item of an array or object, or past `close` if there is none.
    fn has_next(&mut self, close: u8) -> Option<bool> {
        let _ = self.eat(b',');
        self.peek()?;
        Some(self.eat(close).is_none())
    }

    /// A number or a word. A comma between digits is a decimal comma.
    fn scalar(&mut self) -> &'a [u8] {
        self.peek();
        let rest = &self.text[self.at..];
        let ends = |at: &usize| match rest[*at..] {
            [b',', next, ..] => !next.is_ascii_digit(),
            [byte, ..] => !(byte.is_ascii_alphanumeric() || byte == b'.'),
            [] => true,
        };
        let length = (0..=rest.len()).find(ends).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// A quote closes the string only where JSON's punctuation follows.
    fn raw_string(&mut self) -> Option<&'a [u8]> {
        self.eat(b'"')?;
        let rest = &self.text[self.at..];
        let closes = |&at: &usize| match rest[at + 1..].trim_ascii_start() {
            [b',', after @ ..] => after.trim_ascii_start().starts_with(b"\""),
            [b':' | b']' | b'}', ..] => true,
            _ => false,
        };
        let length = memchr::memchr_iter(b'"', rest).find(closes)?;
        self.at += length + 1;
        Some(&rest[..length])
    }

    fn string(&mut self) -> Option<String> {
        let raw = lossy(self.raw_string()?);
        // What is not valid JSON was never escaped, like a Windows path before GHC 8.10.
        Some(serde_json::from_str(&format!("\"{raw}\"")).unwrap_or(raw))
    }

    fn strings(&mut self) -> Option<Vec<String>> {
        self.eat(b'[')?;
        let mut strings = Vec::new();
        while self.has_next(b']')? {
            strings.push(self.string()?);
        }
        Some(strings)
    }

    fn key(&mut self) -> Option<&'a [u8]> {
        let key = self.raw_string()?;
        self.eat(b':').map(|()| key)
    }

    fn skip_value(&mut self) -> Option<()> {
        if self.peek()? == b'"' {
            self.raw_string().map(drop)
        } else {
            (!self.scalar().is_empty()).then_some(())
        }
    }

    fn centres(&mut self) -> Option<HashMap<u64, Centre>> {
        let mut centres = HashMap::default();
        self.eat(b'[')?;
        while self.has_next(b']')? {
            self.eat(b'{')?;
            let (mut id, mut centre) = (
                None,
                Centre {
                    module: String::new(),
                    name: String::new(),
                    source: String::new(),
                },
            );
            while self.has_next(b'}')? {
                match self.key()? {
                    b"id" => id = integer(self.scalar()),
                    b"label" => centre.name = self.string()?,
                    b"module" => centre.module = self.string()?,
                    b"src_loc" => centre.source = self.string()?,
                    _ => self.skip_value()?,
                }
            }
            centres.insert(id?, centre);
        }
        Some(centres)
    }

    /// Appends the tree in depth-first order, without recursion. `None` if it breaks off.
    fn nodes(&mut self, nodes: &mut Vec<Node>) -> Option<()> {
        self.eat(b'{')?;
        nodes.push(Node::default());
        let (mut current, mut in_children) = (0, false);
        loop {
            if in_children {
                if self.has_next(b']')? {
                    self.eat(b'{')?;
                    nodes.push(Node {
                        parent: Some(current),
                        ..Node::default()
                    });
                    current = nodes.len() - 1;
                }
                in_children = false;
            } else if self.has_next(b'}')? {
                let node = &mut nodes[current];
                match self.key()? {
                    b"id" => node.centre = Some(self.whole_integer()?),
                    b"entries" => node.own.entries = self.whole_integer()?,
                    b"alloc" => node.own.alloc = self.whole_integer()?,
                    b"ticks" => node.own.ticks = self.whole_integer()?,
                    b"children" => {
                        self.eat(b'[')?;
                        in_children = true;
                    }
                    _ => self.skip_value()?,
                }
            } else if let Some(parent) = nodes[current].parent {
                (current, in_children) = (parent, true);
            } else {
                return Some(());
            }
        }
    }

    /// Digits at the very end of the file may have been cut.
    fn whole_integer(&mut self) -> Option<u64> {
        let value = integer(self.scalar());
        self.peek().and(value)
    }
}
