//! Files of many blocks, read whole or in part.

mod common;

use common::{assert_refused, cells, columns, dataset, dense, dialect, gzip, market, read, utf16};
use sr_io::Selection;

const ROWS: usize = 60_000;

fn lines(line: impl Fn(usize) -> String) -> String {
    (0..ROWS).map(line).collect()
}

fn first(rows: usize, keys: &str) -> Selection {
    Selection { rows: Some(rows), ..columns(keys) }
}

#[test]
fn blocks_lose_no_row_and_keep_their_lines() {
    let level = |row: usize| ["a", "\"two\nlines\"", "b"][row / 7_001 % 3];
    for end in ["\n", "\r\n", "\r"] {
        let text =
            format!("x,c,y\n{}", lines(|row| format!("{row}.5,{},{}\n", level(row), row % 9)))
                .replace('\n', end);
        for bytes in [text.clone().into(), utf16(&text)] {
            let found = cells(dataset(bytes, "", columns("y")).unwrap().matrix);
            let row = |row: usize| {
                let [a, two, b] = [0, 1, 2].map(|level| f64::from(row / 7_001 % 3 == level));
                vec![row as f64 + 0.5, a, b, two]
            };
            assert!(found.into_iter().eq((0..ROWS).map(row)));
        }
        let last = text.matches(end).count() + 1;
        assert_refused(
            dataset(text + "1,a", "", columns("y")),
            &format!("file:{last}: \"1,a\" has 2 cells"),
        );
    }
    let late = lines(|row| format!("{row}.5;1\n")) + "1,5;1\n";
    assert_refused(read(&late, None), "file:60001: \"1,5\" has a comma, but \"0.5\" on line 1");
    let skipping = Selection { dialect: dialect("--skip-rows=59998"), ..columns("2") };
    let rest = dataset(late.replace(',', "."), "", skipping).unwrap();
    assert_eq!(cells(rest.matrix), [[59998.5], [59999.5], [1.5]]);
}

#[test]
fn only_the_rows_that_are_used_are_read() {
    // The gzip stream breaks off, which only a reader that went on would see.
    let text = lines(|row| {
        format!("{row}.5,{}\n", if row % 2 == 0 { "NA".into() } else { row.to_string() })
    });
    let broken = gzip(text.as_bytes());
    let broken = &broken[..broken.len() - 100];
    assert!(dataset(broken, "", columns("1 -2")).is_err());
    let complete = dataset(broken, "", Selection { drop_missing: true, ..first(3, "2") }).unwrap();
    assert_eq!((complete.targets, complete.dropped), (vec![vec![1.0, 3.0, 5.0]], vec![0, 2, 4]));
    assert_eq!(
        dataset("1,2.5\n3,4\n5,6\n7\n", "", first(3, "2")).unwrap().targets,
        [[2.5, 4.0, 6.0]]
    );
}

#[test]
fn a_faulty_line_matters_only_if_too_few_usable_rows_come_before_it() {
    for (last, want) in
        [("The end", "file:6: \"The end\" has 1 cell"), ("Total,9,10", "file:6: … totals")]
    {
        let text = format!("a,x,y\nu,,1\nv,2,2\nu,3,3\nv,4,4\n{last}\n");
        let read = |rows| dataset(&text, "", Selection { drop_missing: true, ..first(rows, "y") });
        assert_eq!(read(3).unwrap().targets, [[2.0, 3.0, 4.0]]);
        assert_refused(read(4), want);
    }
}

#[test]
fn the_rest_of_a_file_is_counted_against_its_target() {
    let (data, target) = (lines(|row| format!("{row}.5\n")), lines(|row| format!("{row}\n")));
    for header in ["", "0\n", "y\n"] {
        assert_eq!(
            dataset(&data, header.to_owned() + &target, first(2, "")).unwrap().targets,
            [[0.0, 1.0]]
        );
    }
    assert_refused(dataset(&data, &target[4..], first(2, "")), "59998 entries … 60000 rows");
}

#[test]
fn libsvm_has_the_same_columns_however_many_rows_are_used() {
    let text = lines(|row| format!("{row} 1:{row} 2:1\n")) + "0 0:1 3:1\n";
    assert_eq!(
        cells(dataset(&text, "", first(2, "")).unwrap().matrix),
        [[0.0, 0.0, 1.0, 0.0], [0.0, 1.0, 1.0, 0.0]]
    );
    let whole = dataset(&text, "", columns("")).unwrap();
    assert!(cells(whole.matrix).iter().zip(&whole.targets[0]).all(|(row, label)| row[1] == *label));
    assert_eq!(dense("# Column indices are zero-based\n#\n1 1:5 2:6\n"), [[0.0, 5.0, 6.0]]);
    assert_eq!(dense("# Column indices are one-based\n1 1:5 2:6\n"), [[5.0, 6.0]]);
}

#[test]
fn matrix_market_entries_keep_their_places() {
    let text = market(
        "array real general",
        &format!("{} 2|{}", ROWS / 2, lines(|at| format!("{at}.25|"))),
    );
    let row = |row: usize| vec![row as f64 + 0.25, (row + ROWS / 2) as f64 + 0.25];
    assert!(dense(&text).into_iter().eq((0..ROWS / 2).map(row)));
    assert_refused(
        read(text.replace("\n59999.25", "\nx"), Some(1)),
        "file:60002: \"x\" is not a number",
    );
}
