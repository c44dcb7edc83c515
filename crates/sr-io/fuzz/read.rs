//! Reads any bytes as data, as a target and as held-out data. The seeds decide which reader is explored:
//!
//! ```sh
//! cd crates/sr-io
//! cargo fuzz run read --sanitizer none FOLDER_OF_SMALL_FILES -- -max_total_time=600 -max_len=2048
//! ```
#![no_main]

use sr_io::operator::memory::Budget;
use sr_io::{Dialect, Matrix, Selection, read_dataset, read_held_out};

fn check(matrix: &Matrix) -> usize {
    let (rows, cols) = matrix.shape();
    match matrix {
        Matrix::Dense(matrix) => matrix.check_finite().unwrap(),
        Matrix::Sparse { entries, .. } => {
            assert!(
                entries
                    .iter()
                    .all(|e| (e.0 as usize) < rows && (e.1 as usize) < cols && e.2.is_finite())
            )
        }
    }
    rows
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A short file can be a valid matrix of any size.
    let _budget = Budget::new(6e8);
    let path = std::env::temp_dir().join(format!("sr-io-fuzz-{}", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    // The bytes are a file as they stand, so their sum picks the options.
    let sum: usize = bytes.iter().map(|&byte| usize::from(byte)).sum();
    let is = |period: usize| sum.is_multiple_of(period);
    let dialect = Dialect {
        header: is(5).then_some(is(2)),
        delimiter: is(13).then(|| ";".parse().unwrap()),
        skip_rows: usize::from(is(17)),
        missing: is(11).then(|| vec!["0".into()]),
        decimal: is(19).then(|| "comma".parse().unwrap()),
    };
    let rows = is(7).then_some(2);
    if let Ok(contents) = dialect.read_matrix(&path, rows) {
        check(&contents.matrix);
        if contents.rows_in_file.max(contents.matrix.shape().1) > 10_000 {
            return;
        }
    }
    let selection = Selection {
        target: is(3).then(|| path.clone()),
        target_columns: Vec::from_iter((sum % 3 == 1).then(|| "last".into())),
        drop_missing: is(4),
        rows,
        dialect,
        ..Selection::default()
    };
    if let Ok(training) = read_dataset(&path, &selection) {
        let height = check(&training.matrix);
        assert!(
            training.targets.iter().all(|y| y.len() == height && y.iter().all(|x| x.is_finite()))
        );
        if let Ok(new) = read_held_out(&path, selection.target.as_deref(), rows, &training.schema) {
            check(&new.matrix);
            assert_eq!(new.matrix.shape().1, training.matrix.shape().1);
        }
    }
});
