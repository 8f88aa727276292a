//! A binary that was built elsewhere.

use std::fs;
use std::path::Path;

use memchr::memmem;

use super::Program;
use crate::error::{Error, IoContext, Result};

/// The runtime's description of itself, or else the name of its shared library.
const RUNTIME_MARKS: [&[u8]; 2] = [b"(\"GHC RTS\", \"YES\")", b"libHSrts"];
/// How the symbols of a map end, from GHC 9.6 and before it. The runtime has none that do.
const INFO_TABLE_MAP_MARKS: [&[u8]; 2] = [b"_ipe_buf\0", b"_ipe\0"];

pub fn program(path: &Path) -> Result<Program> {
    let bytes = fs::read(path).or_cannot("read", path)?;
    let has_any = |marks: &[&[u8]]| marks.iter().any(|mark| memmem::find(&bytes, mark).is_some());
    if !has_any(&RUNTIME_MARKS) {
        return Err(Error::NotHaskell(path.to_owned()));
    }
    Ok(Program {
        executable: std::path::absolute(path).or_cannot("find", path)?,
        working_folder: None,
        environment: Vec::new(),
        has_info_table_map: has_any(&INFO_TABLE_MAP_MARKS),
        modules: Vec::new(),
    })
}
