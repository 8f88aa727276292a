//! What a server and its examiner say to each other. Both are the same binary, so it has no version.
//!
//! To the examiner go frames: a kind, a length, and that many bytes. Back come lines of JSON.

use std::io::{self, Read};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::intake::{IntakeError, Staged};
use crate::store::{StoredFile, Summary};

pub const ORDER: u8 = 0;
/// Part of the file that the last order announced.
pub const CONTENT: u8 = 1;

pub fn frame_head(kind: u8, length: usize) -> [u8; 5] {
    let [a, b, c, d] = (length as u32).to_le_bytes();
    [kind, a, b, c, d]
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Summarise a stored run.
    Review,
    /// Stage the files that are sent. With `replaces`, each takes the place of the run's file of its path.
    TakeIn { replaces: bool },
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Start {
        task: Task,
        max_bytes: u64,
        spool: PathBuf,
    },
    /// A file of the run, as it is stored.
    Held(StoredFile),
    Missing(StoredFile),
    /// A file of the upload, by its name.
    Sent(String),
    Finish,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// The bytes of memory that the work takes by now.
    Memory(u64),
    Done(Box<Result<(Staged, Summary), IntakeError>>),
}

/// Gives the orders in turn, and between them reads as the content of the last.
pub struct Frames<R> {
    reader: R,
    kind: u8,
    /// What is unread of the present frame.
    left: usize,
}

impl<R: Read> Frames<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            kind: CONTENT,
            left: 0,
        }
    }

    pub fn next_order(&mut self) -> io::Result<Order> {
        io::copy(self, &mut io::sink())?;
        let mut text = vec![0; self.left];
        self.reader.read_exact(&mut text)?;
        self.kind = CONTENT;
        self.left = 0;
        Ok(serde_json::from_slice(&text)?)
    }
}

impl<R: Read> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.kind == CONTENT && self.left == 0 {
            let mut head = [0; 5];
            self.reader.read_exact(&mut head)?;
            let [kind, length @ ..] = head;
            self.kind = kind;
            self.left = u32::from_le_bytes(length) as usize;
        }
        if self.kind == ORDER {
            return Ok(0);
        }
        let wanted = buffer.len().min(self.left);
        let count = self.reader.read(&mut buffer[..wanted])?;
        self.left -= count;
        Ok(count)
    }
}
