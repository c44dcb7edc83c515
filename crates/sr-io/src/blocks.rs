//! A text file as blocks of whole lines, so that it is never in memory at once and threads can share its parsing.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytes;
use rayon::prelude::*;
use sr_operator::memory;

use crate::error::Fault;
use crate::source::{Position, Source};
use crate::text::{lines, occurrences};

/// The usual size of a block, in bytes.
const BYTES: usize = 1 << 18;
/// The fewest lines in a block. The first block must have enough of them to show the layout.
const LINES: usize = 16;
/// A block does not end inside quotes, unless it has grown to this size. The quote is then a stray one.
const LONGEST_QUOTE: usize = 16 * BYTES;

/// Whole lines, each ended by `\n` alone.
#[derive(Default)]
pub(crate) struct Block {
    pub text: String,
    /// The number of its first line in the file.
    pub line: usize,
}

impl Block {
    /// The lines that are not blank, trimmed, with their numbers in the file.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        lines(&self.text).map(|(number, line)| (self.line + number - 1, line))
    }
}

/// UTF-8, or the encoding of a byte-order mark, with any line ends.
pub(crate) struct Blocks {
    /// The first block, until it is parsed.
    pub head: Block,
    input: Option<Box<dyn Read>>,
    position: Position,
    /// The start of the next block, and the number of its line.
    rest: Vec<u8>,
    line: usize,
}

impl Blocks {
    /// Reads the first block below the `skipped` lines.
    pub fn new(Source { input, position, .. }: Source, skipped: usize) -> Result<Self, Fault> {
        let input: Option<Box<dyn Read>> = Some(Box::new(DecodeReaderBytes::new(input)));
        let mut blocks =
            Self { head: Block::default(), input, position, rest: Vec::new(), line: 1 };
        let mut head = blocks.read()?;
        while head.line <= skipped && !head.text.is_empty() {
            let above = head.text.split_inclusive('\n').take(skipped + 1 - head.line);
            let (count, bytes) = above.fold((0, 0), |sum, line| (sum.0 + 1, sum.1 + line.len()));
            let text = head.text.split_off(bytes) + &blocks.read()?.text;
            head = Block { text, line: head.line + count };
        }
        Ok(Self { head, ..blocks })
    }

    /// Whether nothing follows the head.
    pub fn is_short(&self) -> bool {
        self.input.is_none()
    }

    /// The next block, which is empty at the end of the file.
    fn read(&mut self) -> Result<Block, Fault> {
        let mut bytes = std::mem::take(&mut self.rest);
        while let Some(input) = &mut self.input {
            let wanted = BYTES.max(bytes.len());
            memory::check("a line of the file", 4.0 * wanted as f64)?;
            bytes.reserve(wanted);
            if input.take(wanted as u64).read_to_end(&mut bytes)? < wanted {
                self.input = None;
            } else if let Some(end) = end_of_block(&bytes) {
                self.rest = bytes.split_off(end);
                break;
            }
        }
        let mut text = String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let line = self.line;
        self.line += occurrences(text.as_bytes(), b'\n');
        Ok(Block { text, line })
    }

    /// Parses the next block, or `in_parallel` the next few. There are none at the end of the file.
    pub fn parse<T: Send>(
        &mut self,
        in_parallel: bool,
        parse: impl Fn(&Block) -> T + Sync + Send,
    ) -> Result<Vec<T>, Fault> {
        if !self.head.text.is_empty() {
            return Ok(vec![parse(&std::mem::take(&mut self.head))]);
        } else if self.input.is_none() {
            return Ok(Vec::new());
        }
        let count = if in_parallel { 4 * rayon::current_num_threads() } else { 1 };
        let blocks = (0..count).map(|_| self.read()).collect::<Result<Vec<_>, _>>()?;
        Ok(blocks.par_iter().map(parse).collect())
    }

    /// Checks that there is memory for a copy of what is kept of the file. If `all` of it is kept, the `bytes` so far
    /// are projected to its end, so that a file which is far too large is refused near its start.
    pub fn check_memory(&mut self, bytes: usize, all: bool) -> Result<(), Fault> {
        self.position.check_memory(bytes as f64, all)
    }
}

/// Where a block that begins with these bytes can end.
fn end_of_block(bytes: &[u8]) -> Option<usize> {
    let is_end = |byte: &u8| b"\r\n".contains(byte);
    // The last byte may be the first half of a line end.
    let end = bytes[..bytes.len() - 1].iter().rposition(is_end)? + 1;
    let block = &bytes[..end + usize::from(bytes[end] == b'\n')];
    let is_closed = occurrences(block, b'"').is_multiple_of(2) || end > LONGEST_QUOTE;
    let mut lines = block.split(is_end).filter(|line| !line.is_empty());
    (is_closed && lines.nth(LINES).is_some()).then_some(block.len())
}
