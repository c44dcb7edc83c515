//! Recognises a file's format from its contents, and hands it to that format's reader.

mod archive;
mod binary;
mod foreign;
mod idx;
mod libsvm;
mod market;
mod matlab;
pub(crate) mod npy;
mod npz;
mod scipy;
mod sparse;

use std::path::Path;

use crate::blocks::Blocks;
use crate::error::Fault;
use crate::frame::{Frame, Hints};
use crate::source::{Source, split};
use crate::{table, text};

/// Reads at least the rows that `hints` asks for, or all if there are no more.
pub(crate) fn read(path: &Path, hints: Hints) -> Result<Frame, Fault> {
    let (file, name) = split(path);
    let mut source = Source::open(file)?;
    foreign::check_binary(&source.head)?;
    match source.head[..] {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => npz::read(source.into_seekable()?, name, hints.rows),
        _ if matlab::recognises(&source.head) => matlab::read(source.into_seekable()?, name, hints),
        _ if name.is_some() => {
            Err("only .npz archives and MATLAB files of version 5 to 7 have named arrays; drop the colon and the name".into())
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => npy::array(&mut source.input)?.read(source.input, hints.rows),
        [0, 0, 0x08..=0x0e, ..] => idx::read(source.input, hints.rows),
        _ if text::decode(&source.head).contains(|c| c < '\u{8}') => {
            Err("this is neither UTF-8 text nor IDX, .npy, .npz or a MATLAB file of version 5 to 7; save the data in one of those, compressed with gzip if at all".into())
        }
        _ => read_text(Blocks::new(source, hints.dialect.skip_rows)?, hints),
    }
}

fn read_text(blocks: Blocks, hints: Hints) -> Result<Frame, Fault> {
    if blocks.head.lines().next().is_none() {
        return Err(match hints.dialect.skip_rows {
            0 => "the file is empty; save or copy it again".into(),
            skipped => format!(
                "nothing is left below the first {}; lower --skip-rows",
                text::counted(skipped, "line")
            )
            .into(),
        });
    }
    foreign::check_text(&blocks)?;
    // Only a table has a delimiter to name.
    let is_table = hints.dialect.delimiter.is_some();
    if market::recognises(&blocks.head) {
        market::read(blocks, hints.rows)
    } else if !is_table && libsvm::recognises(&blocks.head) {
        libsvm::read(blocks, hints)
    } else if !is_table && let Some(refusal) = market::lacks_banner(&blocks) {
        Err(refusal)
    } else {
        table::read(blocks, hints)
    }
}
