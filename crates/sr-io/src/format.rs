//! Recognises a file's format from its contents, and hands it to that format's reader.

mod archive;
mod binary;
mod idx;
mod libsvm;
mod market;
pub(crate) mod npy;
mod npz;
mod scipy;

use std::io::{BufReader, Cursor};
use std::path::Path;

use crate::error::Fault;
use crate::frame::{Frame, Hints};
use crate::source::{Source, split};
use crate::{Error, table, text};

/// Reads at least the first `rows` rows, or all if there are no more.
pub(crate) fn open(path: &Path, rows: usize, hints: Hints) -> Result<Frame, Error> {
    let frame = read(path, rows, hints).map_err(|fault| fault.of(path))?;
    Ok(Frame { path: path.to_owned(), ..frame })
}

fn read(path: &Path, rows: usize, hints: Hints) -> Result<Frame, Fault> {
    let (file, name) = split(path);
    let mut source = Source::open(file)?;
    match source.head[..] {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => match source.plain_file() {
            Some(file) => npz::read(BufReader::new(file), name, rows),
            None => npz::read(Cursor::new(source.into_bytes()?), name, rows),
        },
        _ if name.is_some() => {
            Err("only an .npz archive has named arrays; drop the colon and the name".into())
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
            npy::array(&mut source.input)?.read(source.input, rows)
        }
        [0, 0, 0x08..=0x0e, ..] => idx::read(source.input, rows),
        _ if text::decode(&source.head).contains(|c| c < '\u{8}') => {
            Err("this is neither UTF-8 text nor IDX, .npy or .npz; save the data as CSV or .npy, compressed with gzip if at all".into())
        }
        _ => parse_text(&text::decode(&source.into_bytes()?), hints),
    }
}

fn parse_text(text: &str, hints: Hints) -> Result<Frame, Fault> {
    if text.trim_start().is_empty() {
        Err("the file is empty; save or copy it again".into())
    } else if market::recognises(text) {
        market::read(text).map(Frame::new)
    } else if libsvm::recognises(text) {
        libsvm::read(text, hints.index_base)
    } else {
        table::read(text, hints)
    }
}
