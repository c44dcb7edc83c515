//! Features, targets and held-out data.

mod common;

use common::{Folder, assert_refused, cells, columns, dataset, floats, market, npy};
use sr_io::{Dataset, Selection, read_dataset, read_held_out};

const HOUSES: &str =
    "rooms,area,place,price\n2,50,coast,10\n3,,town,20\n4,90,town,30\n5,70,bay,NA\n";

fn dropping(keys: &str) -> Selection {
    Selection { drop_missing: true, ..columns(keys) }
}

fn held_out(training: &Dataset, data: &str, target: &str) -> Result<Dataset, String> {
    let folder = Folder::new();
    let target = (!target.is_empty()).then(|| folder.file("target", target));
    folder.plain(read_held_out(
        &folder.file("test", data),
        target.as_deref(),
        None,
        &training.schema,
    ))
}

#[test]
fn missing_cells_are_named_or_dropped_and_text_is_encoded() {
    assert_refused(
        dataset(HOUSES, "", columns("price")),
        "file:3: column 2 (\"area\") is empty … --drop-missing … 2 rows",
    );
    let data = dataset(HOUSES, "", dropping("price")).unwrap();
    assert_eq!(
        data.notes[2..],
        [
            "dropped 2 rows with missing values",
            "one-hot encoded column 3 (\"place\") as 2 columns: \"coast\", \"town\""
        ]
    );
    assert_eq!(data.schema.target_names(), ["price"]);
    assert_eq!(data.targets, [[10.0, 30.0]]);
    assert_eq!(cells(data.matrix), [[2.0, 50.0, 1.0, 0.0], [4.0, 90.0, 0.0, 1.0]]);

    let unused = dataset(HOUSES, "", columns("rooms -area -last")).unwrap();
    assert_eq!(unused.targets, [[2.0, 3.0, 4.0, 5.0]]);
    let first = dataset(HOUSES, "", Selection { rows: Some(1), ..columns("price") }).unwrap();
    assert_eq!(first.targets, [[10.0]]);
}

#[test]
fn rows_are_dropped_from_both_files_in_any_format() {
    let matrix = floats("4, 1", &[1.0, f64::NAN, 3.0, 4.0]);
    let data =
        dataset(&matrix, "y\n?\n6\n7\n8\n", Selection { rows: Some(1), ..dropping("") }).unwrap();
    assert_eq!((cells(data.matrix), data.targets), (vec![vec![3.0]], vec![vec![7.0]]));
    assert_refused(
        dataset(&matrix, "5 6 7 8", columns("")),
        "entry (2, 1) is NaN … --drop-missing",
    );
    let sparse = dataset("0 1:1\n0 2:2\n0 1:3\n", "1\nnan\n3\n", dropping("")).unwrap();
    assert_eq!(cells(sparse.matrix), [[1.0, 0.0], [3.0, 0.0]]);
}

#[test]
fn a_target_file_is_a_column_a_row_or_several_columns() {
    let matrix = market("array real general", "2 1|1|2");
    for target in ["5\n6\n".into(), "y\n5\n6".into(), "5,6".into(), floats("1, 2", &[5.0, 6.0])] {
        let data = dataset(&matrix, target, columns("")).unwrap();
        assert_eq!(data.targets, [[5.0, 6.0]]);
    }
    let data = dataset(&matrix, ",u,v\n0,5,7\n1,6,8\n", columns("")).unwrap();
    assert_eq!(data.targets, [[5.0, 6.0], [7.0, 8.0]]);
    assert_eq!(data.schema.target_names(), ["u", "v"]);
}

#[test]
fn classes_become_indicators() {
    let one_hot = Selection { one_hot: true, ..columns("") };
    let cases = [
        ("dog\ncat\ncat\n", columns(""), ["cat", "dog"]),
        ("pet\nbig dog\nbig cat\nbig cat\n", columns(""), ["big cat", "big dog"]),
        ("dog,cat,cat", columns(""), ["cat", "dog"]),
        (",pet\n0,dog\n1,cat\n2,cat\n", columns(""), ["cat", "dog"]),
        ("10\n9\n9.0\n", one_hot, ["9", "10"]),
    ];
    for (target, selection, names) in cases {
        let data = dataset("1\n2\n3\n", target, selection).unwrap();
        assert_eq!(data.targets, [[0.0, 1.0, 1.0], [1.0, 0.0, 0.0]], "{target:?}");
        assert!(data.schema.has_classes() && data.schema.target_names() == names);
    }
}

#[test]
fn spellings_of_a_level_are_merged_or_noted() {
    let accents = dataset("x,y\ncaf\u{e9},1\ncafe\u{301},2\n", "", columns("y")).unwrap();
    assert_eq!(cells(accents.matrix), [[1.0], [1.0]]);
    let cases = dataset("x,y\nred,1\nRed,2\n", "", columns("y")).unwrap();
    assert_eq!(cases.notes[2], "kept \"Red\" and \"red\" apart in column 1 (\"x\")");
}

#[test]
fn columns_are_taken_from_any_matrix() {
    let files = [
        "1,2,3\n4,5,6\n".into(),
        floats("2, 3", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        market("coordinate real general", "2 3 6|1 1 1|1 2 2|1 3 3|2 1 4|2 2 5|2 3 6").into(),
    ];
    for file in files {
        let data = dataset(file, "", columns("last 1")).unwrap();
        assert_eq!(data.targets, [[3.0, 6.0], [1.0, 4.0]]);
        assert_eq!(cells(data.matrix), [[2.0], [5.0]]);
    }
}

#[test]
fn only_the_rows_asked_for_are_read() {
    let cut_short = npy("|u1", false, "3, 1, 2", &[1, 2, 3, 4]);
    let data = dataset(cut_short, "7\n8\n9\n", Selection { rows: Some(2), ..columns("") }).unwrap();
    assert!(data.images && data.targets == [[7.0, 8.0]]);
}

#[test]
fn wrong_selections_and_columns_are_refused() {
    let names: String = (1..31).map(|row| format!("id{row},{row}\n")).collect();
    let rows = |rows| Selection { rows: Some(rows), ..dropping("price") };
    let cases = [
        (HOUSES, "", columns(""), "--target … --target-column … \"rooms\", \"area\""),
        (HOUSES, "", columns("cost"), "--target-column \"cost\" … \"price\""),
        (HOUSES, "", columns("5"), "--target-column \"5\""),
        (HOUSES, "", columns("price -4"), "named twice"),
        (HOUSES, "1", columns("price"), "keep one"),
        (HOUSES, "", dropping("place price"), "classes must be its only column"),
        (HOUSES, "", rows(3), "2 complete rows, fewer than --rows 3"),
        (HOUSES, "", rows(0), "--rows must be at least 1"),
        (
            "1\n2\n",
            "1\n2\n3\n",
            columns(""),
            "target: the target has 3 entries, but the matrix has 2 rows in file",
        ),
        ("1\n2\n", "1\ninf\n", dropping(""), "target:2: column 1 is inf"),
        ("1\n2\n", "", columns("1"), "no column for the features"),
        ("a,a\n1,2.5\n", "", columns("a"), "give its number"),
        (",x,y\n0,1,2\n", "", columns("1"), "unnamed index"),
        ("x,y\n,1\n", "", dropping("y"), "leaves no row"),
        ("x,y\n1,1\n2,2\nl,3\n", "", dropping("y"), "file:4: column 1 (\"x\") is \"l\""),
        ("x,y\n-,1\n-,2\n7,3\n", "", columns("y"), "file:4: column 1 (\"x\") is 7 … \"-\""),
        ("x,y\n$5,1\n\"$1,200\",2\n", "", columns("y"), "file:2: … not a plain number"),
        (&names, "", columns("2"), "30 different values … --ignore-column"),
    ];
    for (data, target, selection, want) in cases {
        assert_refused(dataset(data, target, selection), want);
    }
    assert_refused(dataset(b"x,y\ncaf\xe9,1\n", "", columns("y")), "save the file as UTF-8");
    let stdin = std::path::Path::new("-");
    let twice = Selection { target: Some(stdin.into()), ..columns("") };
    assert_refused(Folder::new().plain(read_dataset(stdin, &twice)), "not both");
}

#[test]
fn held_out_tables_follow_the_training_layout() {
    let training = dataset(HOUSES, "", dropping("price -area")).unwrap();
    let cases = [
        ("Price,id,place,rooms\n7,a,town,1\n8,b,town,?\n", "", vec![vec![7.0]]),
        ("1,0,town,7\n", "", vec![vec![7.0]]),
        ("1,0,town,7\n", "9", vec![vec![9.0]]),
        ("place,rooms\ntown,1\n", "", vec![]),
        ("1,0,town\n", "", vec![]),
        ("1,town\n", "", vec![]),
    ];
    for (text, target, want) in cases {
        let test = held_out(&training, text, target).unwrap();
        assert_eq!(
            (cells(test.matrix), test.targets),
            (vec![vec![1.0, 0.0, 1.0]], want),
            "{text:?}"
        );
    }
    let unseen = held_out(&training, "rooms,place\n1,moon\n", "").unwrap();
    assert!(unseen.notes[1].contains("\"moon\", which the training data lack"));
    assert_eq!(cells(unseen.matrix), [[1.0, 0.0, 0.0]]);
    for (text, want) in [
        ("rooms,price\n1,2\n", "must be named \"place\""),
        ("1 2 3 4 5\n", "have 5 columns, but the training data have 4"),
        ("rooms,place,price\nmany,town,1\n", "test:2: column 1 (\"rooms\") is \"many\""),
        ("rooms,place\n1,2\n", "in the training data it holds text"),
    ] {
        assert_refused(held_out(&training, text, ""), want);
    }
}

#[test]
fn held_out_targets_follow_the_training_targets() {
    let classes = dataset("1,cat\n2,dog\n", "", columns("2")).unwrap();
    assert_eq!(held_out(&classes, "3,dog\n", "").unwrap().targets, [[0.0], [1.0]]);
    assert_refused(
        held_out(&classes, "3,cow\n", ""),
        "test:1: column 2 is \"cow\" … \"cat\", \"dog\"",
    );
    let pair = dataset("1\n", "u,v\n2,3\n", columns("")).unwrap();
    assert_eq!(held_out(&pair, "1\n", "v,u\n5,4\n").unwrap().targets, [[4.0], [5.0]]);
    assert_refused(held_out(&pair, "1\n", "4\n"), "1 column, but the training target has 2");
}

#[test]
fn libsvm_keeps_its_width_and_base_for_held_out_data() {
    let training = dataset("1 1:2 2:3\n-1 2:4\n", "", columns("")).unwrap();
    let narrow = held_out(&training, "5 1:7\n", "").unwrap();
    assert_eq!((cells(narrow.matrix), narrow.targets), (vec![vec![7.0, 0.0]], vec![vec![5.0]]));
    let wide = held_out(&training, "2:7 9:1\n", "").unwrap();
    assert!(wide.notes[1].starts_with("left out 1 value") && wide.targets.is_empty());
    assert_eq!(cells(wide.matrix), [[0.0, 7.0]]);
    assert_refused(held_out(&training, "1 0:7\n", ""), "test:1: the index 0 … start at 1");
    assert_eq!(training.targets, [[1.0, -1.0]]);
    assert_eq!(cells(training.matrix), [[2.0, 3.0], [0.0, 4.0]]);

    let from_zero = dataset("1 0:2 1:3\n", "", columns("")).unwrap();
    assert_eq!(cells(held_out(&from_zero, "1 1:7\n", "").unwrap().matrix), [[0.0, 7.0]]);
}

#[test]
fn broken_libsvm_files_name_the_line() {
    for (line, want) in [
        ("1 2000000000:1", "the index 2000000000 … the limit is 200000000"),
        ("1 2:1 1:1 2:3", "the index 2 occurs twice"),
        ("1 1:nan", "\"nan\" is not finite"),
        ("inf 1:1", "\"inf\" is not finite"),
        ("1,2 1:1", "begins with one label"),
        ("1 1:1 5", "\"5\" is not a LIBSVM feature"),
        ("1:1", "some lines have a label"),
    ] {
        assert_refused(
            dataset(format!("1 1:1\n{line}\n"), "", columns("")),
            &format!("file:2: … {want}"),
        );
    }
}

#[test]
fn empty_rows_never_shift_one_file_against_the_other() {
    let pairs = |data: &str, target: &str, selection| {
        dataset(data, target, selection).map(|data| {
            let firsts = cells(data.matrix).into_iter().map(|row| row[0]);
            Vec::from_iter(firsts.zip(data.targets[0].clone()))
        })
    };
    let want = Ok(vec![(1.0, 2.0), (4.0, 8.0), (5.0, 10.0)]);
    for (data, target) in [
        ("x\n1\n\n3\n4\n5\n", "y\n2\n4\n\n8\n10\n"),
        ("x\n\n0\n1\n4\n5\n", "7\n \n2\n8\n10\n\n\n"),
        ("1\r\r\n\r\r\n3\r\r\n4\r\r\n5\r\r\n", "y\n2\n4\n\n8\n10\n"),
        ("a,b\n1,0\n,\n3,0\n4,0\n5,0\n", "u;v\n2;0\n4;0\n;\n8;0\n10;0\n"),
        ("1 0\n3 0\n\n4 0\n5 0\n", "2\n\n8\n10\n"),
    ] {
        assert_refused(pairs(data, target, columns("")), "is empty … --drop-missing");
        assert_eq!(pairs(data, target, dropping("")), want, "{data:?}");
    }
    for (data, target) in [
        ("1\n4\n5\n\n\n", "2\n8\n10\n\n"),
        ("x\n\n1\n\n4\n\n5\n\n", "2\n\n8\n\n10\n\n"),
        ("1\n\n4\n5\n", "2\n\n8\n10\n"),
        ("1 0\n\n4 0\n5 0\n", "2\n8\n\n10\n"),
        ("1;0\n;\n4;0\n5;0\n;\n", "2\n8\n10\n"),
    ] {
        assert_eq!(pairs(data, target, columns("")), want, "{data:?}");
    }
    assert_refused(
        pairs("1\n\n3\n4\n", "2\n4\n6\n\n", dropping("")),
        "line 2 of file is empty … line 4 of target is empty … NA",
    );
    let pets = dataset("1\n2\n3\n", "pet\ncat\n\ndog\n", dropping("")).unwrap();
    assert_eq!(pets.schema.target_names(), ["cat", "dog"]);
    assert_eq!(cells(pets.matrix), [[1.0], [3.0]]);
}

#[test]
fn a_first_row_that_may_be_a_header_is_settled_by_the_other_file() {
    for (data, target, want) in [
        ("0\n1\n1\n", "0\n0.5\n1\n", [0.0, 0.5, 1.0]),
        ("1\n2\n3\n", "0\n0.0\n0.5\n1.0\n", [0.0, 0.5, 1.0]),
        ("1\n2\n3\n", "0\n0.5\n1.0\n", [0.0, 0.5, 1.0]),
        ("0\n0.5\n0.75\n", "1\n1\n0\n", [1.0, 1.0, 0.0]),
        ("0\n0.5\n1\n", "0\n0.25\n0.75\n", [0.0, 0.25, 0.75]),
        ("0\n0.5\n1\n", "0\n1\n0\n", [0.0, 1.0, 0.0]),
    ] {
        assert_eq!(dataset(data, target, columns("")).unwrap().targets, [want]);
    }
    let (pandas, doubt) =
        ("0\n1.5\n2.0\n", "1: \"0\" may be data, or a header … --header or --no-header");
    for (data, target) in [(pandas, "0\n1\n0\n"), ("0,1\n5,-2\n3,4\n", pandas), (pandas, "1\n")] {
        assert_refused(
            dataset(data, target, columns("")),
            &format!("file:{doubt}").replace("\"0\" ", " … "),
        );
    }
    let shorter = dataset(pandas, "1\n2\n", columns("")).unwrap();
    assert_eq!(shorter.notes[0], "read line 1 as the header");
    assert_eq!(cells(shorter.matrix), [[1.5], [2.0]]);
    let square = || Selection { square: true, ..columns("") };
    for matrix in ["0,1\n1,0\n", "0,1\n0,1\n1,0\n"] {
        assert_eq!(
            cells(dataset(matrix, pandas, square()).unwrap().matrix),
            [[0.0, 1.0], [1.0, 0.0]]
        );
    }
    let training = dataset("1\n2\n", "3\n4\n", columns("")).unwrap();
    assert_refused(held_out(&training, pandas, ""), &format!("test:{doubt}"));
    assert_eq!(
        cells(held_out(&training, "0\n0.5\n1\n", "").unwrap().matrix),
        [[0.0], [0.5], [1.0]]
    );
}

#[test]
fn an_index_without_a_header_is_never_taken_for_a_feature() {
    let headed = dataset(",a,b,y\n0,1,2,3\n", "", columns("y")).unwrap();
    let bare = dataset("0,1.5,2,3\n", "", columns("last -1")).unwrap();
    for (training, test) in
        [(&headed, "100,4,5\n"), (&headed, "100,4,5,6\n"), (&bare, ",a,b,y\n100,4,5,6\n")]
    {
        assert_refused(held_out(training, test, ""), "test: … unnamed index … the same header");
    }
    for (training, test) in
        [(&headed, "4,5\n"), (&headed, "a,b,y\n4,5,6\n"), (&bare, ",a,b\n100,4,5\n")]
    {
        assert_eq!(cells(held_out(training, test, "").unwrap().matrix), [[4.0, 5.0]]);
    }
}
