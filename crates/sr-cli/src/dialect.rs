//! The flags that say how a table is written.

use sr_io::{DecimalMark, Delimiter, Dialect};

use crate::options::whole;

#[derive(clap::Args)]
#[command(next_help_heading = "Tables (needed only where a file is ambiguous)")]
pub struct DialectArgs {
    /// The first row names the columns, even if it looks like data
    #[arg(long)]
    header: bool,
    /// The first row is data, even if it looks like a header
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// What is between cells: a character, tab or space
    #[arg(long, value_name = "C")]
    delimiter: Option<Delimiter>,
    /// Leave out the first N lines
    #[arg(long, value_name = "N", value_parser = whole::<usize>)]
    skip_rows: Option<usize>,
    /// The cells that are missing, besides empty ones, such as NA,-999 [default: NA, NaN, null, ? and their like]
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    missing: Option<String>,
    /// The decimal mark: point or comma. The other may then stand between thousands
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
}

impl DialectArgs {
    pub fn get(&self) -> Dialect {
        let words = |list: &String| list.split(',').map(|word| word.trim().to_owned()).collect();
        Dialect {
            header: (self.header || self.no_header).then_some(self.header),
            delimiter: self.delimiter,
            skip_rows: self.skip_rows.unwrap_or(0),
            missing: self.missing.as_ref().map(words),
            decimal: self.decimal,
        }
    }

    /// Each flag that takes a value, with that value if it was given.
    pub fn flags(&self) -> [(&'static str, Option<String>); 4] {
        [
            ("--delimiter", self.delimiter.map(|delimiter| delimiter.to_string())),
            ("--skip-rows", self.skip_rows.map(|lines| lines.to_string())),
            ("--missing", self.missing.clone()),
            ("--decimal", self.decimal.map(|mark| mark.to_string())),
        ]
    }

    /// Each of the other flags, with whether it was given.
    pub fn switches(&self) -> [(&'static str, bool); 2] {
        [("--header", self.header), ("--no-header", self.no_header)]
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags().iter().any(|known| known.0 == flag)
            || self.switches().iter().any(|known| known.0 == flag)
    }
}
