//! `.npz` archives, dense and sparse.

mod common;

use common::{Folder, assert_refused, dense, floats, npy, npz, read, scipy};
use sr_io::{file_of, read_vector};

#[test]
fn a_name_picks_one_of_several_arrays() {
    let folder = Folder::new();
    let arrays = vec![("X", floats("2, 2", &[1.0; 4])), ("y", floats("2,", &[5.0, 6.0]))];
    let archive = folder.file("a.npz", npz(&arrays, true));
    let vector = |name: &str| folder.plain(read_vector(&folder.path(name)));
    assert_eq!(vector("a.npz:y").unwrap(), [5.0, 6.0]);
    assert_refused(vector("a.npz"), "\"X\", \"y\"; pick one, as in file.npz:X");
    assert_refused(vector("a.npz:z"), "no array \"z\"; it has \"X\", \"y\"");
    assert_eq!(file_of(&folder.path("a.npz:y")), archive);

    let with_colon = folder.file("a.npz:x", "7\n");
    assert_eq!(file_of(&with_colon), with_colon);
    folder.file("b.csv", "7\n");
    assert_refused(vector("b.csv:y"), "only .npz archives and MATLAB files … have named arrays");
}

#[test]
fn blocks_and_sparse_vectors() {
    let blocks = floats("2, 2, 1", &[1.0, 2.0, 3.0, 4.0]);
    let arrays = scipy("bsr", &[4, 2], blocks, &[("indptr", &[0, 1, 2]), ("indices", &[1, 0])]);
    assert_eq!(dense(npz(&arrays, false)), [[0.0, 1.0], [0.0, 2.0], [3.0, 0.0], [4.0, 0.0]]);
    let data = || floats("1,", &[5.0]);
    for arrays in [
        scipy("csr", &[3], data(), &[("indptr", &[0, 1]), ("indices", &[2])]),
        scipy("coo", &[3], data(), &[("coords", &[2])]),
    ] {
        assert_eq!(dense(npz(&arrays, false)), [[0.0], [0.0], [5.0]]);
    }
}

#[test]
fn broken_archives_are_refused() {
    let csr = |shape, value, starts, index| {
        scipy("csr", shape, floats("1,", &[value]), &[("indptr", starts), ("indices", index)])
    };
    let cases = [
        (csr(&[1, 2], 1.0, &[0, 1], &[2]), "entry (1, 3) lies outside"),
        (csr(&[1, 2], 1.0, &[0, 1], &[-1]), "\"indices\" does not fit"),
        (csr(&[1, 2], 1.0, &[0, 9], &[0]), "\"indptr\" does not fit"),
        (csr(&[1, 2], f64::NAN, &[0, 1], &[1]), "entry (1, 2) is NaN"),
        (csr(&[1, 2_000_000_000], 1.0, &[0, 1], &[0]), "a side of 2000000000"),
        (vec![("a", npy("<f8", false, "100000000, 1000000", &[0; 4096]))], "GB"),
        (Vec::new(), "holds no .npy array"),
    ];
    for (arrays, want) in cases {
        assert_refused(read(npz(&arrays, true), None), want);
    }
    let whole = npz(&vec![("a", floats("1,", &[1.0]))], false);
    assert_refused(read(&whole[..whole.len() - 30], None), "the archive cannot be read");
}
