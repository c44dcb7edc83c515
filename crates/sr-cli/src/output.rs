//! Printing a result.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;

/// Writes a line to standard error. If even that fails, nobody can be told.
pub fn tell(kind: &str, text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{kind}: {text:#}");
}

pub fn note(text: impl Display) {
    tell("note", text);
}

/// Prints `result` as JSON, or else `text`. A reader that has left, such as `head`, is no error.
pub fn print(json: bool, result: &impl Serialize, text: impl Display) -> Result<()> {
    let text = if json { serde_json::to_string_pretty(result)? + "\n" } else { text.to_string() };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the result"),
    }
}
