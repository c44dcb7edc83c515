//! A random matrix, saved in any format, is read back exactly.

mod common;

use common::random::{self, Writer, cases};
use common::{gzip, read, rows_of};
use rand::RngExt;

fn round_trip(write: Writer) {
    for (seed, mut rng) in cases(400) {
        let (rows, bytes) = write(&mut rng);
        let wanted = rng.random_range(1..=2 * rows.len());
        let file = if rng.random_bool(0.2) { gzip(&bytes) } else { bytes.clone() };
        let found =
            read(file, Some(wanted)).map(|contents| (contents.rows_in_file, rows_of(contents)));
        let want = (rows.len(), rows[..wanted.min(rows.len())].to_vec());
        assert_eq!(found, Ok(want), "seed {seed}: {}", bytes.escape_ascii());
    }
}

#[test]
fn table() {
    round_trip(random::table);
}

#[test]
fn libsvm() {
    round_trip(random::libsvm);
}

#[test]
fn matrix_market() {
    round_trip(random::matrix_market);
}

#[test]
fn matlab() {
    round_trip(random::matlab);
}

#[test]
fn idx() {
    round_trip(random::idx);
}

#[test]
fn npy() {
    round_trip(random::numpy);
}

#[test]
fn npz() {
    round_trip(random::archive);
}
