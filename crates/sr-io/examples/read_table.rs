//! Splits a CSV file into features and a target, and prints the target as CSV.

use sr_io::{Selection, read_dataset, write_csv};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("flats.csv");
    std::fs::write(&path, "area,heating,rent\n52,gas,700\n71,oil,940\n38,gas,560\n64,oil,810\n")?;

    let selection = Selection { target_columns: vec!["rent".into()], ..Selection::default() };
    let data = read_dataset(&path, &selection)?;
    for note in &data.notes {
        println!("note: {note}");
    }

    // The column of text has become a 0/1 column for each of its levels.
    let features = data.matrix.into_dense()?;
    println!("first sample: {:?}", features.row(0));
    write_csv(std::io::stdout(), &["rent"], &[&data.targets[0]])?;
    Ok(())
}
