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
        .find(|(file, _)| {
            *file == "-"
                || file.ends_with(".npz")
                || file.ends_with(".mat")
                || Path::new(file).is_file()
        })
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

/// Whether the path names a file that is still there after it was read, which a pipe is not.
pub(crate) fn is_regular_file(path: &Path) -> bool {
    !is_stdin(path) && split(path).0.is_file()
}

/// A stream that can go back.
pub(crate) trait Seekable: BufRead + Seek {}

impl<T: BufRead + Seek> Seekable for T {}

/// A stream of bytes, after any gzip.
pub(crate) struct Source {
    /// The first few bytes, which `input` delivers too.
    pub head: Vec<u8>,
    pub input: Box<dyn BufRead>,
    pub position: Position,
    gzipped: bool,
}

/// A regular file, which shares its position with the stream that reads it.
pub(crate) struct Position(Option<File>);

impl Position {
    /// Checks that a copy of the `bytes` that were kept so far will fit in memory. If the `whole` file is to be kept,
    /// they are projected from the share of it that has been read.
    pub fn check_memory(&mut self, bytes: f64, whole: bool) -> Result<(), Fault> {
        // A smaller start says too little about the rest.
        const SAMPLE: f64 = 1e7;
        let share = match &mut self.0 {
            Some(file) if whole && bytes > SAMPLE => {
                file.stream_position()? as f64 / file.metadata()?.len() as f64
            }
            _ => 1.0,
        };
        let what = if whole { "reading the whole file" } else { "reading those rows" };
        Ok(memory::check(what, 2.0 * bytes / share - bytes)?)
    }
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
        Ok(Self { head, input, position: Position(file), gzipped })
    }

    /// The file itself if its bytes are the stream's, and otherwise a copy in memory.
    pub fn into_seekable(mut self) -> Result<Box<dyn Seekable>, Fault> {
        Ok(match self.position.0.take_if(|_| !self.gzipped) {
            Some(file) => Box::new(BufReader::new(file)),
            None => Box::new(Cursor::new(self.into_bytes()?)),
        })
    }

    /// All the bytes, if they fit in memory beside a copy.
    pub fn into_bytes(mut self) -> Result<Vec<u8>, Fault> {
        const STEP: u64 = 1 << 25;
        let mut bytes = Vec::new();
        while self.input.by_ref().take(STEP).read_to_end(&mut bytes)? as u64 == STEP {
            self.position.check_memory(bytes.len() as f64, true)?;
        }
        Ok(bytes)
    }
}

/// The first bytes of a stream, and the whole stream.
fn peek(mut input: impl Read + 'static) -> std::io::Result<(Vec<u8>, Box<dyn BufRead>)> {
    let mut head = Vec::new();
    input.by_ref().take(512).read_to_end(&mut head)?;
    let input = BufReader::with_capacity(1 << 16, Cursor::new(head.clone()).chain(input));
    Ok((head, Box::new(input)))
}
