//! The flags that settle what a table leaves open.

mod common;

use common::{Folder, assert_refused, cells, columns, dataset, dense, dialect, read_with};
use sr_io::{Dataset, Selection, read_held_out};

fn with(flags: &str, keys: &str) -> Selection {
    Selection { dialect: dialect(flags), ..columns(keys) }
}

/// Twelve rows of four numbers from 0 to 6, or of that many times as much. `{:?}` gives a float its point.
fn body(scale: f64, as_floats: bool) -> String {
    let cell = |at: usize| (at * at * at / 5 % 7) as f64 * scale;
    let text = |at| if as_floats { format!("{:?}", cell(at) + 0.5) } else { cell(at).to_string() };
    (0..12)
        .map(|row| Vec::from_iter((0..4).map(|col| text(5 * row + col))).join(",") + "\n")
        .collect()
}

#[test]
fn a_first_row_of_labels_is_never_silently_data() {
    for (header, body) in [
        ("400,410,420,430", body(1.0, false)),
        ("400,410,420,430", body(1000.0, false)),
        ("4000.5,3998.1,3996.2,3994.8", body(1.0, true)),
        ("1990,2000,2005,2020", body(1000.0, true)),
        ("1,2,3,4", body(1.0, true)),
        ("2010,2015,2018,2019", body(1000.0, false)),
        ("0,1,2,3", body(1.0, false)),
        ("0,1", "3,4\n5,-6\n".into()),
        ("land,2020,2021", "A,1.5,1\nB,2.5,2\n".into()),
    ] {
        let text = format!("{header}\n{body}");
        let rows =
            |flags| dataset(&text, "", with(flags, "last")).map(|data| data.targets[0].len());
        assert_refused(rows(""), "file:1: … --header or --no-header");
        assert_eq!(rows("--header"), Ok(body.lines().count()), "{header}");
        assert_eq!(rows("--no-header"), Ok(body.lines().count() + 1), "{header}");
    }
    for (header, body) in
        [("x,c,2", "1.5,red,3\n2.5,blue,4\n"), ("id,400,410", "7,1.5,3\n2,2.5,4\n")]
    {
        assert_eq!(
            dataset(format!("{header}\n{body}"), "", columns("last")).unwrap().targets,
            [[3.0, 4.0]]
        );
    }
    for body in [body(1.0, false), body(1.0, true), "1,2,3\n4,5,7\n2,0,1\n".into()] {
        assert_eq!(dense(&body).len(), body.lines().count());
    }
}

#[test]
fn two_levels_of_names_are_read_or_refused_with_the_flag() {
    let want = Ok(vec![vec![1.5, 2.0], vec![-3.0, 40.0]]);
    for text in [
        ",,a,b\n0,0,1.5,2\n0,1,-3,40\n",
        ",,0,1\nu,0,1.5,2\nu,1,-3,40\n",
        "Unnamed: 0,Unnamed: 1,a,b\n0,0,1.5,2\n0,1,-3,40\n",
    ] {
        assert_eq!(read_with(text, ""), want, "{text:?}");
    }
    for text in [
        ",a,a\n,x,y\n0,1.5,2\n1,-3,40\n",
        "a,a\n1,2\n1.5,2\n-3,40\n",
        "a,b\ncm,kg\n1.5,2\n-3,40\n",
        ",a,b\n,0,1\n0,1.5,2\n1,-3,40\n",
    ] {
        assert_refused(read_with(text, ""), "file:2: … second row … --skip-rows 1 --header");
        assert_eq!(read_with(text, "--skip-rows=1 --header"), want, "{text:?}");
    }
}

#[test]
fn each_flag_settles_its_own_doubt() {
    let cases = [
        ("1.5:2\n-3:40\n", "--delimiter", "--delimiter=:", vec![1.5, 2.0, -3.0, 40.0]),
        ("1,5\n2,25\n", "--delimiter", "--delimiter=,", vec![1.0, 5.0, 2.0, 25.0]),
        ("1,5\n2,25\n", "--delimiter", "--delimiter=;", vec![1.5, 2.25]),
        ("1,234;5\n2;1\n", "--decimal", "--decimal=point", vec![1234.0, 5.0, 2.0, 1.0]),
        ("1,234;5\n2;1\n", "--decimal", "--decimal=comma", vec![1.234, 5.0, 2.0, 1.0]),
        ("1.234;0,5\n-2.000,25;1\n", "", "--decimal=comma", vec![1234.0, 0.5, -2000.25, 1.0]),
        ("7\n1.5,2\n-3,40\n", "--skip-rows", "--skip-rows=1", vec![1.5, 2.0, -3.0, 40.0]),
        ("x\n1 1.5\n2 2.5\n", "--header", "--header", vec![1.5, 2.5]),
        ("Results\n1 1.5\n2 2.5\n", "--skip-rows 1", "--skip-rows=1", vec![1.0, 1.5, 2.0, 2.5]),
        (" a b\n0 1 2\n1 -3 40\n", "--header", "--header", vec![1.0, 2.0, -3.0, 40.0]),
        ("a\tb\nu\t1.5\t2\n", "--header", "--header", vec![1.5, 2.0]),
        ("400nm,410nm\n1.5,2\n", "--header", "--header", vec![1.5, 2.0]),
    ];
    for (text, named, flags, want) in cases {
        assert_refused(read_with(text, ""), named);
        assert_eq!(read_with(text, flags).map(|rows| rows.concat()), Ok(want), "{text:?}");
    }
    let spaced = |flags| dataset("red 1,5 1\nblue 2,5 2\n", "", with(flags, "last"));
    assert_refused(spaced(""), "--delimiter");
    assert_eq!(spaced("--delimiter=space").unwrap().targets, [[1.0, 2.0]]);
    assert_eq!(dense("a|b\n1.5|2\n"), [[1.5, 2.0]]);
    assert_refused(read_with("12.34;1\n", "--decimal=comma"), "column 1 is \"12.34\"");
    assert_refused(read_with("1\n2\n", "--skip-rows=2"), "nothing is left … --skip-rows");
    assert_refused(read_with("skip\n1,2.5\n3\n4,5\n", "--skip-rows=1"), "file:3: ");
}

#[test]
fn the_user_says_which_words_are_missing() {
    let text = "land,x,y\nNA,1,1\nEU,-999.0,2\nNone,None,3\nEU,4,4\n";
    let kept =
        |flags, text: &str| dataset(text, "", Selection { drop_missing: true, ..with(flags, "y") });
    assert_eq!(kept("", text).unwrap().targets, [[2.0, 4.0]]);
    assert_eq!(kept("", &text.replace(",None", ",3")).unwrap().targets, [[2.0, 3.0, 4.0]]);
    assert_refused(
        dataset(text, "", columns("y")),
        "file:2: … is \"NA\" … --drop-missing … --missing",
    );
    assert_refused(kept("--missing=", text), "file:4: … is \"None\" … --missing");

    assert_eq!(kept("--missing=.", "a,b,y\n.,.,.\n1,2,3\n").unwrap().targets, [[3.0]]);

    let training = kept("--missing=-999,None", text).unwrap();
    assert_eq!(training.targets, [[1.0, 4.0]]);
    let folder = Folder::new();
    let new = folder.file("new", "land,x\nNA,7\nEU,-999\n");
    let Dataset { matrix, dropped, .. } =
        read_held_out(&new, None, None, &training.schema).unwrap();
    assert_eq!((cells(matrix), dropped), (vec![vec![0.0, 1.0, 7.0]], vec![1]));
}

#[test]
fn the_flags_apply_to_a_target_only_if_it_needs_them() {
    let data = "7\n400,410\n1.5,2\n3,4\n";
    for target in ["5\n6\n", "y\n5\n6\n", "0\n5\n6\n", "7\n3\n5\n6\n"] {
        assert_eq!(
            dataset(data, target, with("--skip-rows=1 --header", "")).unwrap().targets,
            [[5.0, 6.0]],
            "{target:?}"
        );
    }
    assert_refused(
        dataset("1\n2\n", "3\n5\n6\n", columns("")),
        "if target has a header, pass --header",
    );
}

#[test]
fn held_out_rows_know_the_training_header() {
    let training = dataset("3,1,y\n1,2,3\n", "", with("--header", "y")).unwrap();
    let folder = Folder::new();
    let new =
        read_held_out(&folder.file("new", "3,1\n4,-5\n"), None, None, &training.schema).unwrap();
    assert_eq!(cells(new.matrix), [[4.0, -5.0]]);
}

#[test]
fn whole_numbers_in_single_quotes_are_classes() {
    let data = dataset("x,y\n1.5,'1'\n2.5,'-1'\n", "", columns("y")).unwrap();
    assert_eq!(data.schema.target_names(), ["'-1'", "'1'"]);
    assert_eq!(data.targets, [[0.0, 1.0], [1.0, 0.0]]);
}
