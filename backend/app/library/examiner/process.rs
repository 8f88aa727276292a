//! The examiner's own side.

use std::io::{self, BufReader, Read, Write};
use std::time::Duration;

use thunkscope_analysis::Run;

use super::protocol::{Frames, Message, Order, Task};
use crate::intake::{HeldFile, IntakeError, Stage, Staged};
use crate::library::memory::{keep_little_in_reserve, resident_bytes};
use crate::library::stored::read_stored;
use crate::store::{StoredFile, Summary};

/// Takes its orders from standard input, and answers on standard output.
pub fn examine() -> io::Result<()> {
    keep_little_in_reserve();
    let at_start = resident_bytes();
    std::thread::spawn(move || report_memory(at_start));
    let outcome = follow_orders(&mut Frames::new(BufReader::with_capacity(64 << 10, io::stdin())));
    say(&Message::Memory(resident_bytes().saturating_sub(at_start)))?;
    say(&Message::Done(Box::new(outcome)))
}

fn say(message: &Message) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().lock().write_all(&line)
}

/// The server decides when that is too much. If the server is gone, so is the need for the work.
fn report_memory(at_start: u64) {
    const STEP: u64 = 2 << 20;
    let mut reported = 0;
    for tick in 1u64.. {
        std::thread::sleep(Duration::from_millis(5));
        let taken = resident_bytes().saturating_sub(at_start);
        if taken.abs_diff(reported) > STEP || tick % 20 == 0 {
            reported = taken;
            if say(&Message::Memory(taken)).is_err() {
                std::process::exit(1);
            }
        }
    }
}

fn follow_orders(frames: &mut Frames<impl Read>) -> Result<(Staged, Summary), IntakeError> {
    let Order::Start { task, max_bytes, spool } = frames.next_order()? else {
        return Err(IntakeError::BrokeOff("it has no start".to_owned()));
    };
    let mut stage = Stage::new(max_bytes, &spool);
    loop {
        match frames.next_order()? {
            Order::Held(file) => stage.hold(held(&file, Some(&mut *frames))?)?,
            Order::Missing(file) => stage.hold(held(&file, None::<io::Empty>)?)?,
            Order::Sent(name) => stage.add(&name, frames)?,
            Order::Start { .. } | Order::Finish => break,
        }
    }
    let (staged, files) = match task {
        Task::Review => (Staged::default(), stage.into_held()),
        Task::TakeIn { replaces } => stage.finish(replaces)?,
    };
    // The process is about to end, and its last report of memory is to cover the run.
    let run = Box::leak(Box::new(Run::link(files)));
    run.notices();
    Ok((staged, Summary::of(run)))
}

fn held(file: &StoredFile, compressed: Option<impl Read>) -> io::Result<HeldFile> {
    Ok(HeldFile {
        read: read_stored(file, compressed)?,
        hash: file.hash.clone(),
        bytes: file.bytes as u64,
    })
}
