//! What a user can say about a table that the file itself leaves open.

use std::fmt;
use std::str::FromStr;

/// How a table is written. Whatever is not given is found from the file, which is refused if it is ambiguous.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("spectra.csv");
/// std::fs::write(&path, "400,410,420\n1.5,2.5,0.5\n")?;
/// assert!(sr_io::read_matrix(&path, None).is_err());
///
/// let dialect = sr_io::Dialect { header: Some(true), ..Default::default() };
/// assert_eq!(dialect.read_matrix(&path, None)?.matrix.shape(), (1, 3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dialect {
    /// `--header` or `--no-header`: whether the first row names the columns.
    pub header: Option<bool>,
    /// `--delimiter`: what stands between cells.
    pub delimiter: Option<Delimiter>,
    /// `--skip-rows`: the lines to leave out at the top of a text file.
    pub skip_rows: usize,
    /// `--missing`: the cells that stand for no value, in place of `NA` and its like. An empty cell always does.
    pub missing: Option<Vec<String>>,
    /// `--decimal`: the decimal mark. The other of the two may then stand between thousands.
    pub decimal: Option<DecimalMark>,
}

/// The character between cells. It is parsed from that character, or from `tab` or `space`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub(crate) u8);

impl Delimiter {
    pub(crate) const COMMA: Self = Self(b',');
    /// Any run of spaces and tabs.
    pub(crate) const SPACES: Self = Self(b' ');

    /// The delimiter as messages name it.
    pub(crate) fn plural(self) -> String {
        match self.0 {
            b',' => "commas".into(),
            b';' => "semicolons".into(),
            b'\t' | b' ' => format!("{self}s"),
            _ => format!("\"{self}\""),
        }
    }
}

impl FromStr for Delimiter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.as_bytes() {
            b"tab" | b"\\t" | b"\t" => Ok(Self(b'\t')),
            b"space" | b" " => Ok(Self::SPACES),
            &[byte] if byte.is_ascii_punctuation() && !b"\"#+-.".contains(&byte) => Ok(Self(byte)),
            _ => Err("give tab, space, or one punctuation mark other than \" # + - and ."),
        }
    }
}

impl fmt::Display for Delimiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            b'\t' => f.write_str("tab"),
            b' ' => f.write_str("space"),
            byte => write!(f, "{}", char::from(byte)),
        }
    }
}

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "." | "point" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err("give point or comma"),
        }
    }
}

impl fmt::Display for DecimalMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Point => "point",
            Self::Comma => "comma",
        })
    }
}
