//! MATLAB's files of level 5, which `save -v6` and `save -v7` write: numeric arrays and sparse matrices, alone or in
//! structures. The layout is that of MathWorks' *MAT-File Format*. Only the variable that is wanted is kept.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use flate2::bufread::ZlibDecoder;

use super::binary::{Array, NumberKind};
use super::sparse::{Entries, Part, ensure};
use crate::error::Fault;
use crate::frame::{Frame, Hints};
use crate::text::{listed, quoted};

const HEADER: u64 = 128;
/// The types of the elements that hold a variable.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
/// The classes of a variable, and its flags.
const STRUCTURE: u32 = 2;
const SPARSE: u32 = 5;
const SINGLE: u32 = 7;
const UINT64: u32 = 15;
const LOGICAL: u32 = 1 << 9;
const COMPLEX: u32 = 1 << 11;
/// Structures that are nested deeper are not searched.
const DEEPEST: usize = 8;
/// The most bytes of sizes or names that describe one variable.
const LONGEST_DESCRIPTION: u64 = 1 << 20;
const LONGEST_NAME: usize = 255;

pub(super) fn recognises(head: &[u8]) -> bool {
    matches!(head.get(124..128), Some(b"\0\x01IM" | b"\x01\0MI"))
}

/// Reads the variable or the field `name`. The default is the only array, or else the matrix or the right-hand side of
/// a problem from the SuiteSparse collection.
pub(super) fn read(
    mut input: impl BufRead + Seek,
    name: Option<&str>,
    hints: Hints,
) -> Result<Frame, Fault> {
    let usual = if hints.length.is_some() { "Problem.b" } else { "Problem.A" };
    let mut search = Search::run(&mut input, name.unwrap_or(usual), hints.rows)?;
    if search.found.is_none() {
        let fits = |(other, size): &&(String, u64)| match name {
            Some(name) => other.strip_suffix(name).is_some_and(|rest| rest.ends_with('.')),
            None => (*size > 1 || search.arrays.len() == 1) && other != "Problem.A",
        };
        if let [(only, _)] = search.arrays.iter().filter(fits).collect::<Vec<_>>()[..] {
            search = Search::run(&mut input, &only.clone(), hints.rows)?;
        }
    }
    let names: Vec<&String> = search.arrays.iter().map(|array| &array.0).collect();
    let Some(mut frame) = search.found else {
        let Some(first) = names.first().map(|name| name.escape_debug()) else {
            return Err("the file has no numeric array or sparse matrix; cells, tables and objects are not read, so save the matrix as a variable of its own".into());
        };
        let lack = name.map_or(String::new(), |name| format!("no array {}, but ", quoted(name)));
        return Err(format!(
            "the file has {lack}the arrays {}; pick one, as in file.mat:{first}",
            listed(&names)
        )
        .into());
    };
    if name != Some(&search.wanted) {
        frame.notes.push(format!("read the variable {}", quoted(&search.wanted)));
    }
    Ok(frame)
}

fn damaged() -> Fault {
    "the MATLAB file is damaged or cut short; copy or save it again".into()
}

/// One pass over the file, which ends when the array is found.
struct Search {
    big_endian: bool,
    wanted: String,
    rows: usize,
    /// The name and the number of entries of each array that was passed over.
    arrays: Vec<(String, u64)>,
    found: Option<Frame>,
}

impl Search {
    fn run(input: &mut (impl BufRead + Seek), wanted: &str, rows: usize) -> Result<Self, Fault> {
        let (end, mut mark) = (input.seek(SeekFrom::End(0))?, [0; 2]);
        input.seek(SeekFrom::Start(HEADER - 2))?;
        input.read_exact(&mut mark)?;
        let mut search = Self {
            big_endian: &mark == b"MI",
            wanted: wanted.into(),
            rows,
            arrays: Vec::new(),
            found: None,
        };
        let mut position = HEADER;
        while position < end && search.found.is_none() {
            input.seek(SeekFrom::Start(position))?;
            let (kind, length) = (search.word(input)?, u64::from(search.word(input)?));
            position += 8 + length;
            match kind {
                _ if position > end => return Err(damaged()),
                MATRIX => search.variable(&mut input.take(length), None, 0)?,
                COMPRESSED => {
                    let mut inner = ZlibDecoder::new(input.take(length));
                    let (_, length) = (search.word(&mut inner)?, search.word(&mut inner)?);
                    search.variable(&mut (&mut inner).take(length.into()), None, 0)?;
                    // Reading to the end verifies the checksum.
                    if search.found.is_some() {
                        io::copy(&mut inner, &mut io::sink()).map_err(|_| damaged())?;
                    }
                }
                _ => return Err(damaged()),
            }
        }
        Ok(search)
    }

    fn decode(&self, bytes: [u8; 4]) -> u32 {
        if self.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
    }

    fn word(&self, input: &mut dyn Read) -> Result<u32, Fault> {
        let mut bytes = [0; 4];
        input.read_exact(&mut bytes).map_err(|_| damaged())?;
        Ok(self.decode(bytes))
    }

    /// Calls `read` with the type, the length and the bytes of the next element, and moves past it.
    fn element<T>(
        &mut self,
        input: &mut dyn Read,
        read: impl FnOnce(&mut Self, u32, u64, &mut dyn Read) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        // An element of up to four bytes has its length in the same word as its type.
        let (kind, length, padded) = match self.word(input)? {
            tag @ 0x1_0000.. => (tag & 0xffff, u64::from(tag >> 16).min(4), 4),
            kind => {
                let length = u64::from(self.word(input)?);
                (kind, length, length.next_multiple_of(8))
            }
        };
        let mut input = input.take(padded);
        let result = read(self, kind, length, &mut (&mut input).take(length))?;
        io::copy(&mut input, &mut io::sink()).map_err(|_| damaged())?;
        Ok(result)
    }

    fn bytes(&mut self, input: &mut dyn Read) -> Result<Vec<u8>, Fault> {
        self.element(input, |_, _, length, input| {
            let mut bytes = Vec::new();
            let count = input.take(LONGEST_DESCRIPTION).read_to_end(&mut bytes);
            count.is_ok_and(|count| count as u64 == length).then_some(bytes).ok_or_else(damaged)
        })
    }

    fn words(&mut self, input: &mut dyn Read) -> Result<Vec<u32>, Fault> {
        Ok(self.bytes(input)?.as_chunks().0.iter().map(|&bytes| self.decode(bytes)).collect())
    }

    /// A column of `length` bytes of this type. MATLAB stores whole numbers in the smallest type that holds them.
    fn array(&self, kind: u32, length: u64) -> Result<Array, Fault> {
        let (kind, bytes) = match kind {
            1 | 3 | 5 => (NumberKind::Signed, 1 << (kind / 2)),
            2 | 4 | 6 => (NumberKind::Unsigned, 1 << (kind / 2 - 1)),
            7 => (NumberKind::Float, 4),
            9 => (NumberKind::Float, 8),
            12 => (NumberKind::Signed, 8),
            13 => (NumberKind::Unsigned, 8),
            _ => return Err(damaged()),
        };
        Ok(Array {
            kind,
            bytes,
            big_endian: self.big_endian,
            shape: vec![length / bytes as u64],
            fortran_order: true,
        })
    }

    /// Looks at a variable, or at the field of a structure that has this full name.
    fn variable(
        &mut self,
        input: &mut dyn Read,
        field: Option<String>,
        depth: usize,
    ) -> Result<(), Fault> {
        let flags = *self.words(input)?.first().ok_or_else(damaged)?;
        let class = flags & 0xff;
        if class != STRUCTURE && !(SPARSE..=UINT64).contains(&class) {
            return Ok(());
        }
        let shape: Vec<u64> = self.words(input)?.into_iter().map(u64::from).collect();
        let size = shape.iter().fold(1, |size: u64, &side| size.saturating_mul(side));
        let name = field.unwrap_or(text(&self.bytes(input)?));
        if class == STRUCTURE && size == 1 && depth < DEEPEST {
            let width = *self.words(input)?.first().ok_or_else(damaged)?;
            for field in self.bytes(input)?.chunks(width.max(1) as usize) {
                let field = format!("{name}.{}", text(field));
                self.element(input, |search, _, length, input| {
                    if length == 0 || search.found.is_some() {
                        Ok(())
                    } else {
                        search.variable(input, Some(field), depth + 1)
                    }
                })?;
            }
        } else if class == STRUCTURE || size == 0 || name.is_empty() {
            // The array with no name holds the data of objects.
        } else if name != self.wanted {
            sr_operator::memory::check(
                "the list of variables",
                (self.arrays.len() * name.len()) as f64,
            )?;
            self.arrays.push((name, size));
        } else if flags & COMPLEX != 0 {
            return Err(format!(
                "{} is complex; write the problem in its real and imaginary parts",
                quoted(&name)
            )
            .into());
        } else if class == SPARSE {
            self.found = Some(self.sparse(input, &shape, flags & LOGICAL != 0)?);
        } else {
            let frame = self.element(input, |search, kind, length, input| {
                match search.array(kind, length)? {
                    array if array.shape == [size] => {
                        Array { shape, ..array }.read(input, search.rows)
                    }
                    _ => Err(damaged()),
                }
            })?;
            let rounding = if class == SINGLE { f32::EPSILON.into() } else { f64::EPSILON };
            self.found = Some(Frame { rounding, ..frame });
        }
        Ok(())
    }

    /// Compressed columns, whose arrays may have room for more entries than they hold.
    fn sparse(
        &mut self,
        input: &mut dyn Read,
        shape: &[u64],
        is_logical: bool,
    ) -> Result<Frame, Fault> {
        let &[rows, cols] = shape else { return Err(damaged()) };
        let mut part = || {
            self.element(input, |search, kind, length, input| {
                Part::read(search.array(kind, length)?, input)
            })
        };
        let (indices, starts) = (part()?, part()?);
        let count = starts.values().last().map_or(0, |&count| count as usize);
        ensure(count <= indices.values().len(), "indices")?;
        // The values of a logical matrix are bytes, whatever type they claim.
        let stored = if is_logical { None } else { Some(part()?) };
        let ones = if is_logical { vec![1.0; count] } else { Vec::new() };
        let values = stored.as_ref().map_or(&ones[..], Part::values);
        ensure(count <= values.len(), "data")?;
        let mut entries = Entries::new(rows, cols, count)?;
        entries.add_compressed(
            starts.values(),
            &indices.values()[..count],
            &values[..count],
            (1, 1),
            true,
        )?;
        Ok(Frame::new(entries.into_matrix()))
    }
}

/// A name, which may be padded with zeros.
fn text(bytes: &[u8]) -> String {
    bytes
        .iter()
        .take(LONGEST_NAME)
        .take_while(|&&byte| byte != 0)
        .map(|&byte| char::from(byte))
        .collect()
}
