//! What only an eventlog tells: info tables, memory over time, and markers.

use foldhash::HashMap;

#[derive(Debug, Default)]
pub struct Trace {
    /// The program and its arguments.
    pub command: String,
    /// Such as `GHC-9.6.6 rts_p`.
    pub runtime: String,
    /// The elapsed time of the last event.
    pub seconds: f64,
    /// By the whole program. Known only from a complete log with collector events.
    pub allocated: Option<u64>,
    pub memory: Memory,
    /// In time order.
    pub markers: Vec<Marker>,
    /// By address, the event's six strings with their NULs: large programs have millions.
    pub(super) info_tables: HashMap<u64, Box<str>>,
}

/// Seconds and bytes, in time order.
#[derive(Debug, Default)]
pub struct Memory {
    /// What the runtime has taken from the operating system.
    pub heap: Vec<(f64, u64)>,
    /// The part of that which is in use as blocks; from GHC 9.2.
    pub blocks: Vec<(f64, u64)>,
    /// What survived each major collection.
    pub live: Vec<(f64, u64)>,
}

/// A call of `traceMarker`.
#[derive(Debug, Clone, PartialEq)]
pub struct Marker {
    pub seconds: f64,
    pub text: String,
}

/// Where the code that builds a kind of object came from, by `-finfo-table-map`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct InfoTable<'a> {
    /// `sat_s2Mi_info`, or `Just_Main_1_con_info`.
    pub name: &'a str,
    /// The runtime's number for the closure type.
    pub closure_type: u32,
    pub ty: &'a str,
    /// The enclosing definition in the source. It can be empty, and so can `source`.
    pub label: &'a str,
    pub module: &'a str,
    pub source: &'a str,
}

impl<'a> InfoTable<'a> {
    /// The constructor, if that is what it builds.
    pub fn constructor(&self) -> Option<&'a str> {
        let name = self.name.strip_suffix("_con_info")?;
        let without_use = || name.rsplit_once('_')?.0.strip_suffix(self.module)?.strip_suffix('_');
        without_use().or(Some(name))
    }

    /// A function's or thunk's name in STG.
    pub fn closure(&self) -> &'a str {
        self.name.strip_suffix("_info").unwrap_or(self.name)
    }
}

impl Trace {
    /// The table behind a `-hi` band, whose label is an address.
    pub fn info_table(&self, label: &str) -> Option<InfoTable<'_>> {
        let mut fields = self
            .info_tables
            .get(&u64::from_str_radix(label.strip_prefix("0x")?, 16).ok()?)?
            .split('\0');
        let [name, closure_type, ty, label, module, source] =
            std::array::from_fn(|_| fields.next().unwrap_or_default());
        let source = if source == ":" { "" } else { source };
        Some(InfoTable {
            name,
            closure_type: closure_type.parse().ok()?,
            ty,
            label,
            module,
            source,
        })
    }

    pub fn info_table_count(&self) -> usize {
        self.info_tables.len()
    }
}
