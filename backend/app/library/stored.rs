//! Parses a file from the store.

use std::io::{self, Read};

use thunkscope_analysis::{Origin, ReadFile, read_file};

use crate::store::{Damage, Original, StoredFile};

/// `compressed` is `None` if the object is missing. That, like any damage, is a problem of this file
/// alone. An error means that the store could not be asked.
pub fn read_stored(file: &StoredFile, compressed: Option<impl Read>) -> io::Result<ReadFile> {
    let lost = |damage: Damage| {
        ReadFile::lost(
            &file.path,
            format!("it {damage}; add it again, restore a backup, or remove it"),
        )
    };
    let mut read = match compressed {
        None => lost(Damage::Missing),
        Some(compressed) => {
            let mut original = Original::new(compressed, &file.hash)?;
            let read = read_file(&file.path, &mut original, Origin::Named);
            match original.verify()? {
                Ok(()) => read.unwrap_or_else(|refusal| ReadFile::lost(&file.path, refusal.to_string())),
                Err(damage) => lost(damage),
            }
        }
    };
    read.arrival = file.arrival as u32;
    Ok(read)
}
