//! Figures as people read them, the same in every view.

/// Three significant digits in decimal units, as GHC's own tools count: `189 MB`.
pub fn bytes(bytes: u64) -> String {
    scaled(bytes, &[" B", " kB", " MB", " GB", " TB", " PB", " EB"], 3)
}

/// `+189 MB`, with a true minus sign.
pub fn signed_bytes(change: i64) -> String {
    format!(
        "{}{}",
        ["−", "", "+"][(change.signum() + 1) as usize],
        bytes(change.unsigned_abs())
    )
}

/// Exact up to 99,999, and then `6.1M`.
pub fn count(count: u64) -> String {
    if count < 100_000 {
        grouped(count)
    } else {
        scaled(count, &["", "k", "M", "G", "T", "P", "E"], 2)
    }
}

fn scaled(value: u64, units: &[&str], digits: usize) -> String {
    let (mut scaled, mut unit) = (value as f64, 0);
    while scaled >= 999.5 {
        (scaled, unit) = (scaled / 1000.0, unit + 1);
    }
    let whole_digits = [9.995, 99.95].iter().filter(|&&limit| scaled >= limit).count() + 1;
    let decimals = if unit == 0 {
        0
    } else {
        digits.saturating_sub(whole_digits)
    };
    format!("{scaled:.decimals$}{}", units[unit])
}

/// `188,958,032`.
pub fn grouped(value: u64) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// `part / whole`, or 0 of nothing.
pub fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

/// `20.7%`. Something is never shown as nothing.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0005 {
        "<0.1%".to_owned()
    } else {
        format!("{:.1}%", share * 100.0)
    }
}

pub fn seconds(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{:.0} ms", seconds * 1000.0)
    } else {
        format!("{seconds:.2} s")
    }
}

/// `1 site`, `2 sites`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

/// `a, b and c`, or with too many `a, b and 3 more`.
pub fn listing(items: impl IntoIterator<Item = String>, shown: usize) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    let last = if items.len() > shown + 1 {
        format!("{} more", items.split_off(shown).len())
    } else {
        items.pop().unwrap_or_default()
    };
    if items.is_empty() {
        last
    } else {
        format!("{} and {last}", items.join(", "))
    }
}

/// The start of a long name.
pub fn shortened(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_shows_a_thousand() {
        let shown = [0, 999, 1000, 9_996, 999_499, 999_500, 188_958_032, u64::MAX].map(bytes);
        assert_eq!(
            shown,
            [
                "0 B", "999 B", "1.00 kB", "10.0 kB", "999 kB", "1.00 MB", "189 MB", "18.4 EB"
            ]
        );
        assert_eq!([1234, 700_000, 6_104_938].map(count), ["1,234", "700k", "6.1M"]);
    }
}
