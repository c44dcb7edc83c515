//! A zip archive of one JSON header and some `.npy` arrays. Each part has a checksum, and NumPy can open it.

use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::Path;

use npyz::WriterBuilder;
use sr_operator::{Dense, Operator};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::error::Fault;
use crate::format::npy;
use crate::{Cause, Error};

const HEADER: &str = "header.json";
/// A longer header is cut here, and so fails to parse.
const LONGEST_HEADER: u64 = 1 << 30;

/// Writes the archive. The same parts always give the same bytes.
pub fn write_bundle(
    out: impl Write + Seek,
    header: &str,
    arrays: &[(&str, &Dense)],
) -> io::Result<()> {
    let mut zip = ZipWriter::new(out);
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    zip.start_file(HEADER, options)?;
    zip.write_all(header.as_bytes())?;
    for (name, array) in arrays {
        let ((rows, cols), is_large) = (array.shape(), array.entries().len() > 500_000_000);
        zip.start_file(format!("{name}.npy"), options.large_file(is_large))?;
        let mut out = BufWriter::with_capacity(1 << 16, &mut zip);
        let shape = [rows as u64, cols as u64];
        let mut writer =
            npyz::WriteOptions::new().default_dtype().shape(&shape).writer(&mut out).begin_nd()?;
        writer.extend(array.entries().iter().copied())?;
        writer.finish()?;
        out.flush()?;
    }
    Ok(zip.finish().map(drop)?)
}

/// Such an archive, open for reading.
#[derive(Debug)]
pub struct Bundle<R>(ZipArchive<R>);

impl<R: Read + Seek> Bundle<R> {
    /// Opens it, and reads its header.
    pub fn open(input: R) -> Result<(Self, String), Cause> {
        let mut zip = ZipArchive::new(input).map_err(io::Error::from)?;
        let mut header = String::new();
        let part = zip.by_name(HEADER).map_err(io::Error::from)?;
        part.take(LONGEST_HEADER).read_to_string(&mut header)?;
        Ok((Self(zip), header))
    }

    /// One of its arrays, whose entries must be finite.
    pub fn array(&mut self, name: &str) -> Result<Dense, Cause> {
        let mut part = self.0.by_name(&format!("{name}.npy")).map_err(io::Error::from)?;
        let frame = npy::array(&mut part).and_then(|array| array.read(part, usize::MAX));
        let numbers = frame.map_err(|fault: Fault| fault.of(Path::new(name)));
        let matrix = numbers.and_then(|frame| frame.into_numbers(usize::MAX));
        Ok(matrix.map_err(|error: Error| error.cause)?.into_dense()?)
    }
}
