//! The names of a run's files, and the paths that GHC prints.

/// With its last slash, or empty.
pub fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

pub fn without_extension(path: &str) -> &str {
    let name_start = folder_of(path).len();
    path[name_start..]
        .rfind('.')
        .map_or(path, |dot| &path[..name_start + dot])
}

/// The last first.
pub fn components(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.rsplit(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "." | ".."))
}

/// How many components two paths end in alike.
pub fn shared_tail(one: &str, other: &str) -> usize {
    components(one)
        .zip(components(other))
        .take_while(|(a, b)| a == b)
        .count()
}

/// How many components two paths start with alike.
pub fn shared_head(one: &str, other: &str) -> usize {
    components(one)
        .rev()
        .zip(components(other).rev())
        .take_while(|(a, b)| a == b)
        .count()
}

/// GHC's paths start at the package, and uploads start wherever the user stood. So two paths may
/// mean one file if one is the tail of the other.
pub fn may_be_same_file(one: &str, other: &str) -> bool {
    let shared = shared_tail(one, other);
    shared > 0 && shared == components(one).count().min(components(other).count())
}
