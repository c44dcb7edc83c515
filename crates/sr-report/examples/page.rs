//! Prints the HTML page of a forecast.

use sr_report::Page;
use sr_report::analysis::{Error, Request, Subject};

fn main() -> Result<(), Error> {
    let report = Subject::demo()?.analyze(&Request::default())?;
    print!("{}", Page::of_report(&report)?.html());
    Ok(())
}
