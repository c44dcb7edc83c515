//! MATLAB's variables, and the formats that are refused by name.

mod common;

use common::matlab::Mat;
use common::{
    Folder, assert_refused, cells, columns, dataset, dense, gzip, read, read_with, rows_of,
};
use sr_io::read_matrix;

const MAT: Mat = Mat { big_endian: false };

#[test]
fn a_variable_is_picked_by_its_name_or_by_suite_sparse_s_custom() {
    // The arrays of a sparse matrix may be longer than its entries.
    let matrix = MAT.sparse("", [2, 2], &[0, 1, 9], &[0, 1, 2], &[2.0, 3.0, 9.0]);
    let extra = MAT.structure("", &[("x", MAT.dense("", &[1, 2], &[7.0, 8.0]))]);
    let fields = [("A", matrix), ("b", MAT.dense("", &[2, 1], &[4.0, 9.0])), ("aux", extra)];
    let bytes = MAT.file(&[MAT.structure("Problem", &fields)], true);

    let problem = dataset(&bytes, &bytes, columns("")).unwrap();
    assert_eq!(
        problem.notes,
        ["read the variable \"Problem.A\"", "in the target, read the variable \"Problem.b\""]
    );
    assert_eq!(
        (cells(problem.matrix), problem.targets),
        (vec![vec![2.0, 0.0], vec![0.0, 3.0]], vec![vec![4.0, 9.0]])
    );

    let folder = Folder::new();
    folder.file("p.mat", &bytes);
    let named = |name: &str| folder.plain(read_matrix(&folder.path(name), None)).map(rows_of);
    for name in ["p.mat:Problem.aux.x", "p.mat:aux.x", "p.mat:x"] {
        assert_eq!(named(name), Ok(vec![vec![7.0, 8.0]]));
    }
    assert_refused(
        named("p.mat:y"),
        "no array \"y\" … \"Problem.A\", \"Problem.b\", \"Problem.aux.x\"",
    );
    let alone = MAT.file(&[MAT.structure("Problem", &fields[..1])], false);
    assert_refused(dataset(&alone, &alone, columns("")), "target: … pick one");
}

#[test]
fn the_class_of_a_variable_gives_its_precision_and_not_its_storage() {
    let bytes =
        |class| MAT.file(&[MAT.variable(class, "K", &[2, 1], &[MAT.element(2, &[3, 200])])], false);
    for (class, rounding) in [(6, f64::EPSILON), (7, f32::EPSILON.into())] {
        let data = dataset(bytes(class), "1\n2\n", columns("")).unwrap();
        assert_eq!((data.rounding, cells(data.matrix)), (rounding, vec![vec![3.0], vec![200.0]]));
    }
}

#[test]
fn what_is_no_real_matrix_is_refused() {
    let pair = |name| MAT.dense(name, &[2, 1], &[1.0, 2.0]);
    let whole = MAT.file(&[pair("A")], true);
    let mut corrupt = whole.clone();
    *corrupt.last_mut().unwrap() ^= 1;
    let cases = [
        (
            MAT.file(&[pair("A"), pair("b")], false),
            "the arrays \"A\", \"b\"; pick one, as in file.mat:A",
        ),
        (MAT.file(&[MAT.text("s", "words")], false), "no numeric array … cells, tables"),
        (MAT.file(&[MAT.variable(6 | 1 << 11, "z", &[2, 1], &[])], false), "\"z\" is complex"),
        (MAT.file(&[MAT.dense("A", &[3, 1], &[1.0, 2.0])], false), "damaged"),
        (MAT.file(&[MAT.dense("A", &[2, 1], &[1.0, f64::NAN])], false), "entry (2, 1) is NaN"),
        (MAT.file(&[MAT.sparse("A", [2, 1], &[2], &[0, 1], &[1.0])], false), "(3, 1)"),
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        (corrupt, "file: "),
    ];
    for (bytes, want) in cases {
        assert_refused(read(bytes, None), want);
    }
}

#[test]
fn other_formats_are_named_with_the_way_to_convert_them() {
    let harwell_boeing = format!(
        "{:80}\n{:14}{:14}{:14}{:14}\nRSA{:25}{:14}{:14}{:14}\n",
        "Title", 3, 1, 1, 1, 2, 2, 2, 0
    );
    let tar = [&[b'a'; 257][..], b"ustar\0"].concat();
    let zip = |name: &str| {
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.finish().unwrap().into_inner()
    };
    let cases: [(&[u8], &str); 14] = [
        (b"BZh91AY&SY\x12", "bzip2 … bunzip2"),
        (b"PAR1\x15\x04", "Parquet … read_parquet"),
        (b"MATLAB 7.3 MAT-file", "version 7.3 … -v7"),
        (b"\xd0\xcf\x11\xe0\xa1", "Excel … CSV"),
        (&zip("xl/workbook.xml"), "Excel … CSV"),
        (&zip("a.csv"), "zip archive … unpack"),
        (&gzip(&tar), "tar archive"),
        (b"% iris\n\n@RELATION iris\n@DATA\n1,2\n", "ARFF … loadarff"),
        (harwell_boeing.as_bytes(), "Harwell-Boeing … Matrix Market"),
        (b"# Created by Octave 7\n# name: A\n 1 2\n", "Octave … -v7"),
        (b"[\n [1, 2],\n [3, 4]\n]", "JSON"),
        (b"2 2 2\n1 1 1.5\n2 2 2.5\n", "file:1: … no banner … matrix coordinate real general"),
        (b"2 2 2\n1 1\n2 2\n", "no banner"),
        (b"2 1\n1.5\n2.5\n", "no banner … matrix array real general"),
    ];
    for (bytes, want) in cases {
        assert_refused(read(bytes, None), want);
    }
    assert_eq!(read_with("2 2 2\n1 1 1.5\n2 2 2.5\n", "--delimiter=space").unwrap().len(), 3);
    assert_eq!(dense("2 2 3\n1 1 1.5\n2 2 2.5\n").len(), 3);
}
