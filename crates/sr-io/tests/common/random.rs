//! Random matrices, each saved in a random dialect of a format.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::matlab::Mat;
use super::{Arrays, floats, market, npy, npz, scipy};

pub type Rows = Vec<Vec<f64>>;
pub type Writer = fn(&mut ChaCha8Rng) -> (Rows, Vec<u8>);

/// One generator for each case, with its seed. Set `SR_CASES` for a longer search.
pub fn cases(usual: u64) -> impl Iterator<Item = (u64, ChaCha8Rng)> {
    let count = std::env::var("SR_CASES").map_or(usual, |count| count.parse().unwrap());
    (0..count).map(|seed| (seed, ChaCha8Rng::seed_from_u64(seed)))
}

pub fn pick<T: Copy>(rng: &mut ChaCha8Rng, options: &[T]) -> T {
    *options.choose(rng).unwrap()
}

fn matrix(rng: &mut ChaCha8Rng, entry: impl Fn(&mut ChaCha8Rng) -> f64) -> Rows {
    let (rows, cols) = (rng.random_range(1..7), rng.random_range(1..7));
    (0..rows).map(|_| (0..cols).map(|_| entry(rng)).collect()).collect()
}

fn real(rng: &mut ChaCha8Rng) -> f64 {
    match rng.random_range(0..4) {
        0 => 0.0,
        1 => rng.random_range(-99..99).into(),
        2 => rng.random_range(-1.0..1.0),
        _ => rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(-300..300)),
    }
}

fn transposed(rows: &Rows) -> Rows {
    (0..rows[0].len()).map(|col| rows.iter().map(|row| row[col]).collect()).collect()
}

fn nonzeros(rows: &Rows) -> Vec<(i32, i32, f64)> {
    let all = (0..).zip(rows).flat_map(|(i, row)| (0..).zip(row).map(move |(j, &x)| (i, j, x)));
    all.filter(|entry| entry.2 != 0.0).collect()
}

pub fn table(rng: &mut ChaCha8Rng) -> (Rows, Vec<u8>) {
    let rows = matrix(rng, real);
    let delimiter = pick(rng, &[",", ", ", ";", "\t", " ", "   "]);
    let mark =
        if delimiter.contains(',') || rows[0].len() == 1 { "." } else { pick(rng, &[".", ","]) };
    let (quote, end) = (pick(rng, &["", "", "\""]), pick(rng, &["\n", "\r\n", "\r", "\n\n"]));
    let line = |cells: Vec<String>| {
        Vec::from_iter(cells.iter().map(|cell| format!("{quote}{cell}{quote}"))).join(delimiter)
            + end
    };
    let mut text = pick(rng, &["", "\u{feff}", "Measurements\n\n", "# made in 2024\n"]).to_owned();
    if rng.random() {
        text += &line((0..rows[0].len()).map(|col| format!("x{col}")).collect());
    }
    for row in &rows {
        text += &line(row.iter().map(|x| format!("{x:?}").replace('.', mark)).collect());
    }
    (rows, text.into())
}

pub fn libsvm(rng: &mut ChaCha8Rng) -> (Rows, Vec<u8>) {
    let (rows, base, mut text) = (matrix(rng, real), rng.random_range(0..2), String::new());
    for (at, row) in rows.iter().enumerate() {
        text += pick(rng, &["+1", "-1", "0.5", "3 qid:7"]);
        // The first row is written in full, which fixes the base and the width.
        for (index, x) in (base..).zip(row).filter(|(_, x)| at == 0 || **x != 0.0) {
            text += &format!("{}{index}:{x:?}", pick(rng, &[" ", "\t"]));
        }
        text += pick(rng, &["\n", " \r\n", " # 9:9\n", "\n\n# note\n"]);
    }
    (rows, text.into())
}

pub fn matrix_market(rng: &mut ChaCha8Rng) -> (Rows, Vec<u8>) {
    let (mut rows, symmetric) = (matrix(rng, real), rng.random());
    if symmetric {
        let size = rows.len().min(rows[0].len());
        rows = (0..size).map(|i| (0..size).map(|j| rows[i.max(j)][i.min(j)]).collect()).collect();
    }
    let (sizes, kind) = (
        format!("{} {}", rows.len(), rows[0].len()),
        if symmetric { "symmetric" } else { "general" },
    );
    let text = if rng.random() {
        let entries = nonzeros(&rows).into_iter().filter(|(i, j, _)| !symmetric || i >= j);
        let lines = Vec::from_iter(entries.map(|(i, j, x)| format!("{} {} {x:e}", i + 1, j + 1)));
        market(
            &format!("coordinate real {kind}"),
            &format!("{sizes} {}|{}", lines.len(), lines.join("|")),
        )
    } else {
        let columns = transposed(&rows);
        let values = columns
            .iter()
            .enumerate()
            .flat_map(|(j, column)| &column[if symmetric { j } else { 0 }..]);
        let lines = Vec::from_iter(values.map(|x| format!("{x:?}")));
        market(&format!("array real {kind}"), &format!("{sizes}|{}", lines.join("|")))
    };
    (rows, text.into())
}

/// The IDX code, the NumPy type and the big-endian bytes of a type of number.
type Kind = (u8, &'static str, fn(f64) -> Vec<u8>);

/// A type, and a matrix that it holds exactly.
fn typed(rng: &mut ChaCha8Rng) -> (Kind, Rows) {
    let kinds: [(Kind, i32); 6] = [
        ((0x08, "u1", |x| vec![x as u8]), 0),
        ((0x09, "i1", |x| (x as i8).to_be_bytes().into()), -128),
        ((0x0b, "i2", |x| (x as i16).to_be_bytes().into()), -30_000),
        ((0x0c, "i4", |x| (x as i32).to_be_bytes().into()), -1 << 30),
        ((0x0d, "f4", |x| (x as f32).to_be_bytes().into()), -1 << 23),
        ((0x0e, "f8", |x| x.to_be_bytes().into()), -1 << 30),
    ];
    let (kind, least) = pick(rng, &kinds);
    (kind, matrix(rng, |rng| rng.random_range(least..if least == 0 { 256 } else { -least }).into()))
}

pub fn idx(rng: &mut ChaCha8Rng) -> (Rows, Vec<u8>) {
    let ((code, _, encode), rows) = typed(rng);
    let sides = [rows.len(), rows[0].len(), 1];
    let sides = &sides[..rng.random_range(2..4)];
    let mut bytes = vec![0, 0, code, sides.len() as u8];
    bytes.extend(sides.iter().flat_map(|&side| (side as u32).to_be_bytes()));
    bytes.extend(rows.concat().into_iter().flat_map(encode));
    (rows, bytes)
}

pub fn numpy(rng: &mut ChaCha8Rng) -> (Rows, Vec<u8>) {
    let ((_, kind, encode), rows) = typed(rng);
    let (order, fortran) = (pick(rng, &["<", ">"]), rng.random());
    let values = if fortran { transposed(&rows).concat() } else { rows.concat() };
    let mut numbers = Vec::from_iter(values.into_iter().map(encode));
    numbers.iter_mut().filter(|_| order == "<").for_each(|bytes| bytes.reverse());
    let shape = format!("{}, {}", rows.len(), rows[0].len());
    (rows, npy(&format!("{order}{kind}"), fortran, &shape, &numbers.concat()))
}

/// A dense array, or any of SciPy's sparse forms.
pub fn arrays(rng: &mut ChaCha8Rng) -> (Rows, Arrays) {
    let (rows, form) = (matrix(rng, real), pick(rng, &["", "csr", "csc", "coo", "dia", "bsr"]));
    let shape @ [height, width] = [rows.len() as i32, rows[0].len() as i32];
    let entries = nonzeros(&if form == "csc" { transposed(&rows) } else { rows.clone() });
    let (major, minor): (Vec<i32>, Vec<i32>) =
        entries.iter().map(|entry| (entry.0, entry.1)).unzip();
    let data = floats(
        &format!("{},", entries.len()),
        &Vec::from_iter(entries.iter().map(|entry| entry.2)),
    );
    let arrays = match form {
        "" => vec![("arr_0", floats(&format!("{height}, {width}"), &rows.concat()))],
        "coo" => scipy(form, &shape, data, &[("row", &major), ("col", &minor)]),
        "dia" => {
            let offsets = Vec::from_iter(1 - height..width);
            let entry =
                |k: i32, j: i32| rows.get((j - k) as usize).map_or(f64::NAN, |row| row[j as usize]);
            let values =
                Vec::from_iter(offsets.iter().flat_map(|&k| (0..width).map(move |j| entry(k, j))));
            scipy(
                form,
                &shape,
                floats(&format!("{}, {width}", offsets.len()), &values),
                &[("offsets", &offsets)],
            )
        }
        "bsr" => {
            let data = floats(&format!("1, {height}, {width}"), &rows.concat());
            scipy(form, &shape, data, &[("indptr", &[0, 1]), ("indices", &[0])])
        }
        _ => {
            let side = if form == "csc" { width } else { height };
            let starts =
                Vec::from_iter((0..=side).map(|i| major.partition_point(|&m| m < i) as i32));
            scipy(form, &shape, data, &[("indptr", &starts), ("indices", &minor)])
        }
    };
    (rows, arrays)
}

/// A dense or sparse variable of MATLAB's, in either byte order, and perhaps compressed or in a structure.
pub fn matlab(rng: &mut ChaCha8Rng) -> (Rows, Vec<u8>) {
    let (rows, mat) = (matrix(rng, real), Mat { big_endian: rng.random() });
    let shape = [rows.len() as u32, rows[0].len() as u32];
    let columns = transposed(&rows);
    let mut variable = if rng.random() {
        mat.dense("A", &shape, &columns.concat())
    } else {
        let entries = nonzeros(&columns);
        let starts =
            (0..=shape[1] as i32).map(|col| entries.partition_point(|entry| entry.0 < col) as u32);
        let (indices, values): (Vec<u32>, Vec<f64>) =
            entries.iter().map(|entry| (entry.1 as u32, entry.2)).unzip();
        mat.sparse("A", shape, &indices, &Vec::from_iter(starts), &values)
    };
    if rng.random() {
        variable = mat.structure(
            "Problem",
            &[
                ("name", mat.text("", "a/b")),
                ("A", variable),
                ("id", mat.dense("", &[1, 1], &[7.0])),
            ],
        );
    }
    let variables = [mat.text("title", "a matrix"), variable];
    (rows, mat.file(&variables, rng.random_bool(0.3)))
}

pub fn archive(rng: &mut ChaCha8Rng) -> (Rows, Vec<u8>) {
    let (rows, arrays) = arrays(rng);
    (rows, npz(&arrays, rng.random()))
}
