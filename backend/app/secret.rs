//! Random names and credentials.

/// Hexadecimal text of `N` random bytes.
pub fn random<const N: usize>() -> String {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system provides random numbers");
    hex::encode(bytes)
}

/// What is kept in place of a secret. Comparing two takes constant time.
pub fn digest(secret: &str) -> blake3::Hash {
    blake3::hash(secret.as_bytes())
}
