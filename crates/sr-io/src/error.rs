//! Why a file cannot be read.

use std::path::{Path, PathBuf};

use crate::text::quoted;

/// A file that cannot be read, with the place and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), line.map_or(String::new(), |line| format!(":{line}")))]
#[non_exhaustive]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// The line, counting from 1, in a text file.
    pub line: Option<usize>,
    /// What is wrong there.
    pub cause: Cause,
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The system or the decompressor could not deliver its bytes.
    #[error("{0}")]
    Io(#[from] std::io::Error),
    /// Its numbers make no valid matrix.
    #[error("{0}")]
    Matrix(#[from] sr_operator::Error),
    /// It breaks its format's rules. The text gives the remedy.
    #[error("{0}")]
    Format(String),
}

/// An [`Error`] before it has its path.
pub(crate) struct Fault {
    pub line: Option<usize>,
    pub cause: Cause,
}

impl Fault {
    /// A fault on a line of a text file.
    pub fn at(line: usize, cause: impl Into<Cause>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }

    /// The refusal of a line that has two readings.
    pub fn ambiguous(line: usize, raw: &str, readings: &str, remedy: &str) -> Self {
        Self::at(line, format!("{} may be {readings}; {remedy}", quoted(raw)))
    }

    pub fn of(self, path: &Path) -> Error {
        Error { path: path.to_owned(), line: self.line, cause: self.cause }
    }
}

impl<C: Into<Cause>> From<C> for Fault {
    fn from(cause: C) -> Self {
        Self { line: None, cause: cause.into() }
    }
}

impl From<String> for Cause {
    fn from(message: String) -> Self {
        Self::Format(message)
    }
}

impl From<&str> for Cause {
    fn from(message: &str) -> Self {
        Self::Format(message.into())
    }
}
