//! The bytes that a path names: a file or standard input, gzipped or not.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use sr_operator::memory;

use crate::Error;
use crate::error::Fault;

/// The file on disk that a path argument names: `a.npz` for `a.npz:name`.
pub fn file_of(path: &Path) -> PathBuf {
    split(path).0.to_owned()
}

/// The file, and the name of an array in it. A file whose own name has a colon is left whole.
pub(crate) fn split(path: &Path) -> (&Path, Option<&str>) {
    let text = path.to_str().filter(|_| !path.exists()).unwrap_or_default();
    let mut splits = text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
    splits
        .find(|(file, _)| *file == "-" || file.ends_with(".npz") || Path::new(file).is_file())
        .map_or((path, None), |(file, name)| (Path::new(file), Some(name)))
}

/// Refuses to read standard input twice.
pub(crate) fn check_stdin(path: &Path, target: Option<&Path>) -> Result<(), Error> {
    if is_stdin(path) && target.is_some_and(is_stdin) {
        let message =
            "standard input can hold the matrix or the target, not both; save one to a file";
        return Err(Fault::from(message.to_owned()).of(path));
    }
    Ok(())
}

fn is_stdin(path: &Path) -> bool {
    split(path).0 == Path::new("-")
}

/// A stream of bytes, after any gzip.
pub(crate) struct Source {
    /// The first few bytes, which `input` delivers too.
    pub head: Vec<u8>,
    pub input: Box<dyn BufRead>,
    /// A regular file, which shares its position with `input`.
    file: Option<File>,
    gzipped: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let (input, file): (Box<dyn Read>, _) = if is_stdin(path) {
            (Box::new(std::io::stdin()), None)
        } else {
            let file = File::open(path)?;
            (Box::new(file.try_clone()?), file.metadata()?.is_file().then_some(file))
        };
        let (mut head, mut input) = peek(input)?;
        let gzipped = head.starts_with(&[0x1f, 0x8b]);
        if gzipped {
            (head, input) = peek(flate2::bufread::MultiGzDecoder::new(input))?;
        }
        Ok(Self { head, input, file, gzipped })
    }

    /// The file itself, if its bytes are the stream's.
    pub fn plain_file(&self) -> Option<&File> {
        self.file.as_ref().filter(|_| !self.gzipped)
    }

    /// All the bytes, if they fit in memory beside a copy. The size of a file is projected from the
    /// share that has been read, so one that unpacks to too much is refused near its start.
    pub fn into_bytes(mut self) -> Result<Vec<u8>, Fault> {
        const STEP: u64 = 1 << 25;
        let mut bytes = Vec::new();
        while self.input.by_ref().take(STEP).read_to_end(&mut bytes)? as u64 == STEP {
            let share = match &mut self.file {
                Some(file) => file.stream_position()? as f64 / file.metadata()?.len() as f64,
                None => 1.0,
            };
            let read = bytes.len() as f64;
            memory::check("reading the whole file", 2.0 * read / share - read)?;
        }
        Ok(bytes)
    }
}

/// The first bytes of a stream, and the whole stream.
fn peek(mut input: impl Read + 'static) -> std::io::Result<(Vec<u8>, Box<dyn BufRead>)> {
    let mut head = Vec::new();
    input.by_ref().take(64).read_to_end(&mut head)?;
    let input = BufReader::with_capacity(1 << 16, Cursor::new(head.clone()).chain(input));
    Ok((head, Box::new(input)))
}
