//! Delimited text as people save it.

mod common;

use common::{assert_refused, cells, columns, dataset, dense, gzip, read, utf16};
use sr_io::Selection;

#[test]
fn no_dialect_gains_or_loses_a_row() {
    let texts = [
        "1.5,2\n-3,40",
        "\u{feff}1.5,2\r\n-3,40\r\n",
        "\u{feff}a,b\r1.5,2\r-3,40\r",
        "\"a;1\";\"b\"\n1,5;2\n-3;40\n;\n;\n",
        "a\tb\n1,5\t2\n\n  \n-3\t40\n",
        "  1.5   2\n -3\t40  \n",
        "1,5 2\n-3 40\n",
        "\"1,5\",\"2\"\n\"-3\",\"40\"\n",
        "a, \"b\"\n+1.5, 2.\n-3, 4.0D+01\n",
        "a,b\n1.5,2,\n-3,40,\n",
        "Results\n\n1.5,2\n-3,40\n",
        "Results, 2024, final\nExported,today\n\na,b\n1.5,2\n-3,40\n",
        "Results;\n;\na;b\n1.5;2\n-3;40\n",
        "sep=;\na;b\n1.5;2\n-3;40\n",
        "# made in 2024\n# a b\n1.5e+00 2.0e+00\n# 7 8\n-3.0e+00 4.0e+01\n#end\n",
        ",a,b\n0,1.5,2\n1,-3,40\n",
        ",0,1\n7,1.5,2\n3,-3,40\n",
        "0,target\n1.5,2\n-3,40\n",
        "Unnamed: 0,a,b\n0,1.5,2\n1,-3,40\n",
        "\"\",\"a\",\"b\"\n\"one\",1.5,2\n\"two\",-3,40\n",
        "\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" -3 40\n",
        "\"400\",\"410\"\n1.5,2\n-3,40\n",
        "\"\",\"400\",\"410\"\n\"7\",1.5,2\n\"3\",-3,40\n",
        "\"1,5\",\"2,0\"\n-3,40\n",
        ",400,410\n0,1.5,2\n1,-3,40\n",
        "\"long\nname\",b\n1.5,2\n-3,40\n",
    ];
    for text in texts {
        for bytes in
            [text.into(), gzip(text.as_bytes()), utf16(text.trim_start_matches('\u{feff}'))]
        {
            let found = read(bytes, None).map(common::rows_of);
            assert_eq!(found, Ok(vec![vec![1.5, 2.0], vec![-3.0, 40.0]]), "{text:?}");
        }
    }
}

#[test]
fn doubts_are_settled_by_the_rest_of_the_file() {
    assert_eq!(dense("1,234;0,5\n2,345;1\n"), [[1.234, 0.5], [2.345, 1.0]]);
    assert_eq!(dense("a,b\n1,5\n2,25\n"), [[1.0, 5.0], [2.0, 25.0]]);
    assert_eq!(dense("2,-1\n-1,2\n"), [[2.0, -1.0], [-1.0, 2.0]]);
    assert_eq!(dense("y\n\"1,5\"\n2\n"), [[1.5], [2.0]]);
    assert_eq!(dense("0,1,2\n0.5,1.0,2.0\n"), [[0.5, 1.0, 2.0]]);
    assert_eq!(dense("\"x\"\n\"1\" 1.5\n\"2\" 2.5\n"), [[1.5], [2.5]]);
    assert_eq!(dense("Two runs\n\n1 1.5 3\n2 2.5 4\n"), [[1.0, 1.5, 3.0], [2.0, 2.5, 4.0]]);
    assert_eq!(dense("id,400\n1,1.5\n2,2.5\n"), [[1.0, 1.5], [2.0, 2.5]]);
    assert_eq!(
        dense("  Two more test runs\n0.5 1.5 3\n0.1 2.5 4\n"),
        [[0.5, 1.5, 3.0], [0.1, 2.5, 4.0]]
    );
    let labelled = dataset(
        "0,1,label\n1.5,2.5,cat\n0.5,1.0,dog\n",
        "",
        Selection { one_hot: true, ..columns("label") },
    );
    assert_eq!(labelled.unwrap().targets, [[1.0, 0.0], [0.0, 1.0]]);
    assert_eq!(dense("0,1\n0.5,1.6\n1,2.7\n"), [[0.0, 1.0], [0.5, 1.6], [1.0, 2.7]]);
    assert_eq!(dataset("1,5\n2,25\n", "", columns("last")).unwrap().targets, [[5.0, 25.0]]);
}

#[test]
fn doubtful_and_broken_tables_name_the_place() {
    let cases = [
        ("1,5\n2,25\n", "file:1: \"1,5\" may be two columns … --delimiter"),
        ("y\n2\n1,5\n3\n", "file:3: \"1,5\" has 2 cells … --delimiter"),
        ("a;b\n1;2\n1,234;5\n", "file:3: the comma in \"1,234\" may mark decimals or thousands"),
        ("1.234;2\n0,5;3\n", "file:2: \"0,5\" has a comma, but \"1.234\" on line 1"),
        ("0,1,2\n3,4,5\n", "file:1: \"0,1,2\" may be data, or a header"),
        (
            "a,b,c\r\n1,2,3\r\n\r\n4,5\r\n6,7,8\r\n",
            "file:4: \"4,5\" has 2 cells between commas, but the table has 3",
        ),
        ("1,2\n3,4,5\n6,7,8\n", "file:1: \"1,2\" has 2 cells"),
        ("M,2\nF,4,5\nM,7,8\n", "file:1: \"M,2\" has 2 cells"),
        (
            "a,b\n1,2,3\n4,5,6\n",
            "file:1: \"a,b\" may be a title, or a header that is one name short",
        ),
        ("Measured data\n1 1.5 2\n2 2.5 4\n", "file:1: \"Measured data\" may be a title"),
        ("a,b\n1.5,2,3\n4,5,6\n", "file:1: \"a,b\" may be a title"),
        ("a b\n7 1.5 2\n3 2.5 4\n", "file:1: \"a b\" may be a title … --header"),
        ("Results\n1 1.5\n2 2.5\n", "file:1: \"Results\" may be a title"),
        (",4,5\n7,1.5,2\n3,2.5,4\n", "file:1: \",4,5\" may be data, or a header"),
        (",4,5\n7.5,1.5,2\n3,2.5,4\n", "file:1: \",4,5\" may be data, or a header"),
        ("1.5,oops,3\n4,5,6\n", "file:1: \"1.5,oops,3\" may be data, or a header"),
        ("1.5x\n2\n", "file:1: column 1 is \"1.5x\""),
        ("a,b\ncm,kg\n1,2\n", "file:2: \"cm,kg\" may be data, or a second row of the header"),
        ("#N/A,2.5\n3,4\n", "file:1: column 1 is \"#N/A\""),
        ("NA,NA\n3.5,4\n", "file:1: column 1 is \"NA\""),
        ("y\n1\n\"\"\n2\n", "file:3: column 1 (\"y\") is empty"),
        ("a,b\n1,nan\n", "file:2: column 2 (\"b\") is \"nan\""),
        ("a,b\n1,2\n-inf,1\n", "file:3: column 1 (\"a\") is -inf"),
        ("a,b\n1,2\n3,\"4\n5,6\n", "file:3: a quote opens here"),
        (
            ",a,b\n0,1,2.5\n1,2,0\n2,4,1\nTotal,7,3.5\n",
            "file:5: this row holds the totals … --rows",
        ),
        ("a,b\n", "no rows of data"),
        ("# nothing\n", "no rows of data"),
    ];
    for (text, want) in cases {
        assert_refused(read(text, None), want);
    }
}

#[test]
fn headers_name_the_columns() {
    for text in
        ["# x,y\n1,2\n3,4\n", "# x y\n1 2\n3 4\n", "in,\nx,y\n1,2\n3,4\n", "X ; Y \n1;2\n3;4\n"]
    {
        let data = dataset(text, "", columns("y")).unwrap();
        assert_eq!(data.targets, [[2.0, 4.0]], "{text:?}");
        assert_eq!(cells(data.matrix), [[1.0], [3.0]]);
    }
}

#[test]
fn text_cells_may_hold_hashes_spaces_and_digits() {
    for text in [
        "a,b,y\n#tag,u,1\nplain,u,2\n",
        "New York 10001,1\nOld York 20002,2\n",
        "Room 12,1\nRoom 13,2\n",
        "a;b,1\nc;d,2\n",
    ] {
        assert_eq!(dataset(text, "", columns("last")).unwrap().targets, [[1.0, 2.0]], "{text:?}");
    }
    assert_eq!(dataset("a,y\n#tag,u\nb,u\n", "", columns("y")).unwrap().targets, [[1.0, 1.0]]);
}

#[test]
fn a_delimiter_inside_a_cell_does_not_beat_the_one_that_fits_the_header() {
    for text in [
        "tag\tx\ty\nGroup 1\t5\t1\nGroup 2\t6\t2\n",
        "3 Jan 2020\t5\t1\n4 Jan 2020\t6\t2\n",
        "tag,x,y\n1|2|3|4,5,1\n4|5|6|7,6,2\n",
        "tag,x,y\n1 2 3 4,5,1\n4 5 6 7,6,2\n",
    ] {
        let data = dataset(text, "", columns("last -1")).unwrap();
        assert_eq!(
            (cells(data.matrix), data.targets),
            (vec![vec![5.0], vec![6.0]], vec![vec![1.0, 2.0]])
        );
    }
    let types = dataset("1\n2\n", "label\nType 1\nType 2\n", columns("")).unwrap();
    assert_eq!(types.schema.target_names(), ["Type 1", "Type 2"]);
}

#[test]
fn a_header_of_r_s_or_numpy_s_takes_no_row_from_the_data() {
    let want = Ok(vec![vec![0.0, 1.0], vec![1.0, 3.0]]);
    for (text, flags) in [
        ("\"2020\" \"2021\"\n\"1\" 0 1\n\"2\" 1 3\n", ""),
        ("# t y\n0 1\n1 3\n", ""),
        ("# t y\n0 1\n1 3\n", "--header"),
    ] {
        assert_eq!(common::read_with(text, flags), want, "{text:?}");
    }
    assert_eq!(common::read_with("# 450 500\n1.5 2\n", "--header"), Ok(vec![vec![1.5, 2.0]]));
    assert_refused(dataset("u,,\nv,1,2\nu,3,4\n", "", columns("3")), "file:1: column 2 is empty");
}

#[test]
fn each_choice_has_a_note() {
    let data = dataset("Prices\n\n;x;y\n0;1,5;2\n1;3;4\n", "", columns("3")).unwrap();
    let notes = [
        "skipped a title of 1 line: \"Prices\"",
        "read line 3 as the header, and semicolons between cells",
        "read commas as decimal marks",
        "ignored column 1, an unnamed index",
        "the target is column 3 (\"y\")",
    ];
    assert_eq!(data.notes, notes);
    assert_eq!(cells(data.matrix), [[1.5], [3.0]]);
}

#[test]
#[cfg(unix)]
fn a_text_that_unpacks_beyond_memory_is_refused_near_its_start() {
    // Only the start is real. The rest is a hole in the file, which is never reached.
    let folder = common::Folder::new();
    let path = folder.file("bomb", gzip(&b"5,5,5\n".repeat(1 << 18)).repeat(100));
    std::fs::File::options().write(true).open(&path).unwrap().set_len(1 << 35).unwrap();
    assert_refused(
        folder.plain(sr_io::read_matrix(&path, None)),
        "reading the whole file needs … GB",
    );
}

#[test]
fn a_hash_may_begin_a_label_or_a_name() {
    for text in [
        "tag,y,x\nNo 0,1,5\n# 1,2,5\n# a note, in, passing\nNo 2,3,5\n",
        "tag;y;x\n# 1;1;5\n# 2;2;5\n# 3;3;5\n",
        "# 1,1,5\nb,2,5\n\"# c\",3,5\n",
        "id,y,x\n7,1,5\n# 8,9,5\n9,2,5\n10,3,5\n",
    ] {
        let data = dataset(text, "", columns("2 -1")).unwrap();
        assert_eq!(data.targets, [[1.0, 2.0, 3.0]], "{text:?}");
    }
    assert_refused(
        dataset("tag,y\na,1\n# b,2\nc,3\n", "", columns("y")),
        "file:3: \"# b,2\" may be a comment, or data; quote",
    );
    for name in ["# of rooms", "of rooms"] {
        let selection = sr_io::Selection { target_columns: vec![name.into()], ..columns("") };
        let data = dataset("# of rooms,b\n1,2\n3,4\n", "", selection).unwrap();
        assert_eq!(data.targets, [[1.0, 3.0]]);
        assert_eq!(data.schema.target_names(), ["# of rooms"]);
    }
}
