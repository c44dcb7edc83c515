//! Small Matrix Market, IDX and `.npy` files, clean and broken.

mod common;

use common::{dense, gzip, market, npy, read, rows_of, utf16};

#[test]
fn matrix_market_layouts() {
    let cases = [
        ("coordinate real symmetric", "2 2 3|1 1 2|2 1 1|2 2 3", [[2.0, 1.0], [1.0, 3.0]]),
        ("coordinate integer symmetric", "2 2 1|1 2 7", [[0.0, 7.0], [7.0, 0.0]]),
        ("coordinate pattern general", "2 2 2|1 2|2 2", [[0.0, 1.0], [0.0, 1.0]]),
        (
            "Coordinate REAL General",
            "% note||2 2 3|1 1 +1.5|1 1 1.5D+02|  2\t2 -2. % why",
            [[151.5, 0.0], [0.0, -2.0]],
        ),
        ("array real general", "2 2|1|2|3|4", [[1.0, 3.0], [2.0, 4.0]]),
        ("array real symmetric", "2 2|1|2|3", [[1.0, 2.0], [2.0, 3.0]]),
        ("array real skew-symmetric", "2 2|5", [[0.0, -5.0], [5.0, 0.0]]),
    ];
    for (kind, body, want) in cases {
        let text = market(kind, body);
        for bytes in [
            gzip(text.as_bytes()),
            text.replace('\n', "\r\n").into(),
            format!("\u{feff}{text}").into(),
            utf16(&text),
            text.into(),
        ] {
            assert_eq!(dense(bytes), want, "{kind}");
        }
    }
}

#[test]
fn broken_matrix_market_files_name_the_line() {
    let cases = [
        (
            "coordinate real symmetric",
            "2 2 2|2 1 1|1 2 1",
            "file:4: a symmetric file lists both (1, 2) and (2, 1)",
        ),
        (
            "coordinate real general",
            "2 2 2|1 1 1",
            "file:3: the file ends after 1 of its 2 entries",
        ),
        (
            "coordinate real general",
            "2 2 1|1 1 1|2 2 1",
            "file:4: there are more than the 1 entries",
        ),
        ("coordinate complex general", "1 1 1|1 1 1 0", "file:1: the banner says \"complex\""),
        (
            "coordinate real general",
            "2 2 1|0 1 1",
            "file:3: row 0 is invalid; indices run from 1 to 2",
        ),
        ("coordinate real general", "2 2 1|1 1 nan", "file:3: the value \"nan\" is not finite"),
        ("coordinate real general", "2 2 1|1 1 1,5", "file:3: \"1,5\" is not a number"),
        (
            "coordinate real general",
            "9 9 1000000000000|1 1 1",
            "file:3: the file ends after 1 of its 1000000000000",
        ),
        (
            "array real general",
            "1000000 1000000|1",
            "file:3: the file ends after 1 of its 1000000000000",
        ),
        (
            "coordinate real general",
            "1000000000000 2 1|1 1 1",
            "file:2: the header claims a side of",
        ),
        ("array real general", "% only a comment", "file:1: no line of sizes"),
    ];
    for (kind, body, want) in cases {
        let message = read(market(kind, body), None).unwrap_err();
        assert!(message.starts_with(want), "{message}");
    }
}

#[test]
fn npy_in_any_order_and_type_is_the_same_matrix() {
    type Encode = fn(u8) -> Vec<u8>;
    let types: [(&str, Encode); 6] = [
        ("<f8", |x| f64::from(x).to_le_bytes().into()),
        (">f8", |x| f64::from(x).to_be_bytes().into()),
        (">f4", |x| f32::from(x).to_be_bytes().into()),
        ("<i8", |x| i64::from(x).to_le_bytes().into()),
        (">u2", |x| u16::from(x).to_be_bytes().into()),
        ("|u1", |x| vec![x]),
    ];
    for (descr, encode) in types {
        for (fortran, order) in [(false, [1, 2, 3, 4, 5, 200]), (true, [1, 4, 2, 5, 3, 200])] {
            let file = npy(descr, fortran, "2, 3", &order.map(encode).concat());
            assert_eq!(dense(&file), [[1.0, 2.0, 3.0], [4.0, 5.0, 200.0]]);
            assert_eq!(rows_of(read(&file, Some(1)).unwrap()), [[1.0, 2.0, 3.0]]);
        }
    }
    assert_eq!(
        dense(npy("|u1", true, "1, 2, 3", &[1, 4, 2, 5, 3, 6])),
        [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]]
    );
}

#[test]
fn idx_images_are_flattened_and_can_be_cut_short() {
    let file =
        [&[0, 0, 8, 3, 0, 0, 0, 3, 0, 0, 0, 1, 0, 0, 0, 2][..], &[1, 2, 3, 4, 5, 255]].concat();
    assert_eq!(dense(&file)[2], [5.0, 255.0]);
    let contents = read(gzip(&file), Some(2)).unwrap();
    assert!(contents.images && contents.rows_in_file == 3);
    assert_eq!(rows_of(contents), [[1.0, 2.0], [3.0, 4.0]]);
}

#[test]
fn broken_binary_files_are_refused() {
    let infinite = [1.0, f64::INFINITY].map(f64::to_le_bytes).concat();
    let mut corrupt = gzip(&npy("|u1", false, "2,", &[1, 2]));
    let checksum = corrupt.len() - 6;
    corrupt[checksum] ^= 1;
    let cases = [
        (npy("<f8", false, "2,", &infinite), "entry (2, 1) is inf"),
        (npy("<f8", false, "3,", &infinite), "ends before the 3 x 1 numbers"),
        (npy("<f8", false, "1,", &infinite), "more data follows"),
        (npy("<c16", false, "1,", &infinite), "does not hold real numbers"),
        (npy("<f8", false, "0, 4", &[]), "at least one row"),
        (npy("<f8", false, "100000000, 100000000", &[]), "GB"),
        (npy("<f8", false, "9999999999999, 9999999999999", &[]), "the limit is"),
        (vec![0, 0, 8, 3, 0, 0], "header is incomplete"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "it claims 4294967295 bytes"),
        (npy("<f8", false, &"(".repeat(100), &[]), "not real numbers"),
        (gzip(&[0; 1000]), "neither UTF-8 text nor IDX"),
        (
            b"%%Banner matrix coordinate real general\n2 2 1\n1 1 1".to_vec(),
            "no Matrix Market banner",
        ),
        (b"% no banner\n2 2 1\n1 1 1".to_vec(), "no Matrix Market banner"),
        (corrupt, "checksum"),
        (Vec::new(), "empty"),
    ];
    for (bytes, want) in cases {
        let message = read(bytes, None).unwrap_err();
        assert!(message.contains(want), "{message}");
    }
}
