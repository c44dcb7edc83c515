//! Well-known formats that are not read, so that each is refused by its name.

use crate::blocks::Blocks;
use crate::error::Fault;

/// A signature, its offset, the name of the format, and how to convert it.
#[rustfmt::skip]
const BINARY: [(&[u8], usize, &str, &str); 22] = [
    (b"1AY&SY", 4, "a bzip2 file", "unpack it with bunzip2, or pipe it from bzcat to the path -"),
    (b"\xfd7zXZ\0", 0, "an xz file", "unpack it with unxz, or pipe it from xzcat to the path -"),
    (b"\x28\xb5\x2f\xfd", 0, "a Zstandard file", "unpack it with unzstd, or pipe it from zstdcat to the path -"),
    (b"7z\xbc\xaf\x27\x1c", 0, "a 7-Zip archive", "unpack it with 7z x, and name one of its files"),
    (b"ustar\0", 257, "a tar archive", "unpack it with tar xf, and name one of its files"),
    (b"ustar  \0", 257, "a tar archive", "unpack it with tar xf, and name one of its files"),
    (b"PAR1\x15", 0, "a Parquet file", "convert it with pandas.read_parquet(path).to_csv(new)"),
    (b"ARROW1\0", 0, "an Arrow or Feather file", "convert it with pandas.read_feather(path).to_csv(new)"),
    (b"\xd0\xcf\x11\xe0", 0, "an Excel workbook", SAVE_AS_CSV),
    (b"MATLAB 7.3", 0, "a MATLAB file of version 7.3, which is HDF5", "save it again with save(name, '-v7')"),
    (b"\x89HDF\r\n", 0, "an HDF5 file", "open it with h5py, and save one array with numpy.save"),
    (b"CDF\x01", 0, "a NetCDF file", "open it with scipy.io.netcdf_file, and save one array with numpy.save"),
    (b"SQLite format 3\0", 0, "an SQLite database", "export a table with sqlite3 -csv -header"),
    (b"\x80\x04\x95", 0, "a Python pickle", "load it, and save it with numpy.save or to_csv"),
    (b"\x80\x05\x95", 0, "a Python pickle", "load it, and save it with numpy.save or to_csv"),
    (b"X\n\0\0\0", 0, "an R data file", "convert it with write.csv(readRDS(path), new)"),
    (b"RDX3\nX\n", 0, "an R data file", "load it, and save one table with write.csv"),
    (b"\0\x12\x7b\x50", 0, "a PETSc matrix", "write it again with the viewer format ascii_matrixmarket"),
    (b"<stata_dta>", 0, "a Stata file", "convert it with pandas.read_stata(path).to_csv(new)"),
    (b"$FL2@(#)", 0, "an SPSS file", "convert it with pandas.read_spss(path).to_csv(new)"),
    (b"\x89PNG", 0, "a PNG image", "save its pixels with numpy.save"),
    (b"%PDF-", 0, "a PDF document", "export its table as CSV"),
];

const SAVE_AS_CSV: &str = "save the sheet as CSV";

fn refusal(format: &str, remedy: &str) -> Fault {
    format!("this is {format}, which is not read; {remedy}").into()
}

/// Refuses a file that begins with these bytes, if it is in a binary format that is known.
pub(super) fn check_binary(head: &[u8]) -> Result<(), Fault> {
    let found = BINARY.iter().find(|(signature, at, ..)| {
        head.get(*at..).is_some_and(|bytes| bytes.starts_with(signature))
    });
    found.map_or(Ok(()), |(.., format, remedy)| Err(refusal(format, remedy)))
}

/// The refusal of a zip archive that has these files, and no `.npy` array.
pub(super) fn zip(files: &[String]) -> Fault {
    let has = |name: &str| files.iter().any(|file| file.ends_with(name));
    if has("xl/workbook.xml") {
        refusal("an Excel workbook", SAVE_AS_CSV)
    } else if has("content.xml") {
        refusal("an OpenDocument spreadsheet", SAVE_AS_CSV)
    } else if has("data.pkl") {
        refusal("a PyTorch file", "load it, and save one tensor with numpy.save")
    } else {
        "this zip archive holds no .npy array; unpack it, and name one of its files".into()
    }
}

/// Refuses text in a known format whose lines could pass for a table.
pub(super) fn check_text(blocks: &Blocks) -> Result<(), Fault> {
    let (text, lines) = (blocks.head.text.trim_start(), blocks.head.lines().map(|(_, line)| line));
    let first =
        lines.clone().find(|line| !line.starts_with('%')).unwrap_or_default().to_lowercase();
    let compact: String = text.chars().filter(|c| !c.is_whitespace()).take(2).collect();
    let (format, remedy) = if first.starts_with("@relation") {
        (
            "an ARFF file",
            "convert it with pandas.DataFrame(scipy.io.arff.loadarff(path)[0]).to_csv(new)",
        )
    } else if blocks.head.text.lines().nth(2).is_some_and(is_harwell_boeing) {
        (
            "a Harwell-Boeing or Rutherford-Boeing file",
            "take the collection's Matrix Market or MATLAB file, or convert it with scipy.io.mmwrite(new, scipy.io.hb_read(path))",
        )
    } else if text.starts_with("# Created by Octave") {
        ("a file in Octave's text format", "save it again with save -v7")
    } else if ["{\"", "[{", "[["].contains(&compact.as_str()) {
        ("JSON, or a printed array", "save the data with numpy.save or to_csv")
    } else if ["<?xml", "<!doctype", "<html"].iter().any(|start| first.starts_with(start)) {
        ("HTML or XML", "download the raw file, or save the table as CSV")
    } else if first.starts_with("version https://git-lfs") {
        ("a Git LFS pointer", "fetch the data with git lfs pull")
    } else {
        return Ok(());
    };
    Err(refusal(format, remedy))
}

/// The third line of that format has a type such as `RSA`, and three or four sizes.
fn is_harwell_boeing(line: &str) -> bool {
    let words: Vec<String> = line.split_whitespace().take(6).map(str::to_uppercase).collect();
    let is_type = |word: &str| {
        word.len() == 3
            && word.chars().zip(["RCIPQ", "SUHZR", "AE"]).all(|(c, any)| any.contains(c))
    };
    // The sizes are in columns 14 wide.
    matches!(words.len(), 4 | 5)
        && line.len() >= 56
        && is_type(&words[0])
        && words[1..].iter().all(|word| word.parse::<u64>().is_ok())
}
