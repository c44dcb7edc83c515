//! Lines, words and numbers, for the text formats and their messages.

use unicode_normalization::UnicodeNormalization;

use crate::Cause;

/// Decodes UTF-8, or the encoding of a byte-order mark.
pub(crate) fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The lines that are not blank, trimmed, with their numbers.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// How often `byte` occurs.
pub(crate) fn occurrences(bytes: &[u8], byte: u8) -> usize {
    // Sums that fit in a byte compile to vector instructions.
    let count = |chunk: &[u8]| chunk.iter().map(|&other| u8::from(other == byte)).sum::<u8>();
    bytes.chunks(128).map(|chunk| usize::from(count(chunk))).sum()
}

/// A text without the differences of letter case, letter width and how accents are stored.
pub(crate) fn folded(text: &str) -> String {
    text.nfkc().flat_map(char::to_lowercase).collect()
}

/// A cell without the `#` that may begin a comment, or may be part of it.
pub(crate) fn without_hash(cell: &str) -> &str {
    cell.trim_start_matches(['#', ' '])
}

/// "1 row" or "2 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of a user's names, safe to print.
pub(crate) fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<String> = names.iter().take(SHOWN).map(|name| quoted(name.as_ref())).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The start of a user's text, safe to print.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(40).collect::<String>())
}

pub(crate) fn whole(word: &str) -> Result<u64, Cause> {
    word.parse().map_err(|_| {
        format!("{} is not a size or an index; write a whole number in plain digits", quoted(word))
            .into()
    })
}

pub(crate) fn real(word: &str) -> Result<f64, Cause> {
    // Fortran writes its exponents with a D.
    match word.parse::<f64>().or_else(|_| word.replace(['d', 'D'], "e").parse()) {
        Ok(value) if value.is_finite() => Ok(value),
        Ok(_) => Err(format!("the value {} is not finite; replace it", quoted(word)).into()),
        Err(_) => {
            Err(format!("{} is not a number; write it like -1.5 or 2e-3", quoted(word)).into())
        }
    }
}
