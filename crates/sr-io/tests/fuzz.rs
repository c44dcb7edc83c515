//! Damaged files are read or refused, without a panic, a hang or a large allocation.
//!
//! `SR_CASES=1000000 cargo test -p sr-io --test fuzz -- --nocapture` searches for longer.

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use common::random::{self, cases, pick};
use common::{Folder, columns, dialect, gzip, npz};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use sr_io::{Dataset, Matrix, Selection, read_dataset, read_held_out, read_matrix};

/// The most that one case may ask of the heap, in all. Its file has a few thousand bytes.
const BUDGET: usize = 1 << 26;

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged, and counting does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().saturating_add(layout.size()));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from `System.alloc` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const TOKENS: &str = ",|;|\t| |\n|\r|\"|\"\"|#|# |%|:|-|.|0|1|(|)|é|\u{feff}|\0|\0\0\0\x7f|NA|nan|inf|1e999|red|1,5|1,234|12 kg|qid:|0,1,2\n|65536|199999999|4294967296|18446744073709551615";

const FLAGS: [&str; 8] = [
    "",
    "",
    "",
    "--header",
    "--no-header",
    "--skip-rows=1",
    "--delimiter=; --decimal=comma",
    "--missing=0,red",
];

fn mutate(mut bytes: Vec<u8>, rng: &mut ChaCha8Rng) -> Vec<u8> {
    let tokens = Vec::from_iter(TOKENS.split('|'));
    for _ in 0..pick(rng, &[0, 1, 1, 1, 2, 3, 8]) {
        let start = rng.random_range(0..=bytes.len());
        let end = bytes.len().min(start + pick(rng, &[0, 1, 1, 2, 4, 30, 1000]));
        let (old, token) = (&bytes[start..end], pick(rng, &tokens));
        let new: Vec<u8> = match rng.random_range(0..7) {
            0 => Vec::new(),
            1 => old.repeat(2),
            2 => old.iter().map(|byte| byte ^ 1 << rng.random_range(0..8)).collect(),
            3 => vec![pick(rng, &[0, 1, 0x7f, 0x80, 0xff]); old.len()],
            4 => token.bytes().cycle().take(old.len()).collect(),
            _ => token.into(),
        };
        bytes.splice(start..end, new);
    }
    bytes
}

fn check_matrix(matrix: &Matrix) {
    let (rows, cols) = matrix.shape();
    assert!(rows > 0 && cols > 0);
    match matrix {
        Matrix::Dense(matrix) => matrix.check_finite().unwrap(),
        Matrix::Sparse { entries, .. } => assert!(
            entries
                .iter()
                .all(|e| (e.0 as usize) < rows && (e.1 as usize) < cols && e.2.is_finite())
        ),
    }
}

fn check_dataset(Dataset { matrix, targets, .. }: &Dataset, is_held_out: bool) {
    check_matrix(matrix);
    assert!(targets.iter().all(|column| column.len() == matrix.shape().0));
    assert!(
        targets.concat().iter().all(|value| value.is_finite() || (is_held_out && value.is_nan()))
    );
}

/// Reads two files in every role.
fn exercise(folder: &Folder, files: [Vec<u8>; 2], rng: &mut ChaCha8Rng) {
    let paths = [folder.file("a", &files[0]), folder.file("b", &files[1])];
    let rows = pick(rng, &[None, None, Some(1), Some(3)]);
    let selection = Selection {
        drop_missing: rng.random(),
        dialect: dialect(pick(rng, &FLAGS)),
        one_hot: rng.random_bool(0.2),
        rows,
        ..columns(pick(rng, &["", "", "last", "last", "1", "y", "2 1", "last -1", "-2"]))
    };
    let target = (selection.target_columns.is_empty() && rng.random()).then(|| paths[1].clone());
    ALLOCATED.set(0);
    let mut small = true;
    for contents in paths.iter().flat_map(|path| read_matrix(path, rows)) {
        check_matrix(&contents.matrix);
        // A valid sparse file can be short and have many rows, and each needs a target.
        small &= contents.rows_in_file.max(contents.matrix.shape().1) < 10_000;
    }
    let selection = Selection { target, ..selection };
    if small && let Ok(training) = read_dataset(&paths[0], &selection) {
        check_dataset(&training, false);
        if let Ok(held_out) =
            read_held_out(&paths[1], selection.target.as_deref(), rows, &training.schema)
        {
            check_dataset(&held_out, true);
            assert_eq!(held_out.matrix.shape().1, training.matrix.shape().1);
            assert!([0, training.targets.len()].contains(&held_out.targets.len()));
        }
    }
    assert!(ALLOCATED.get() < BUDGET, "{} bytes were allocated", ALLOCATED.get());
}

fn fuzz(name: &'static str, file: fn(&mut ChaCha8Rng) -> Vec<u8>) {
    let (sender, started) = channel();
    let worker = std::thread::spawn(move || {
        let folder = Folder::new();
        for (seed, mut rng) in cases(1500) {
            let clean = file(&mut rng);
            let files = [(); 2].map(|()| {
                let bytes = mutate(clean.clone(), &mut rng);
                if rng.random_bool(0.03) { mutate(gzip(&bytes), &mut rng) } else { bytes }
            });
            sender.send((seed, files.clone())).unwrap();
            exercise(&folder, files, &mut rng);
        }
    });
    let mut last = Default::default();
    let end = loop {
        match started.recv_timeout(Duration::from_secs(60)) {
            Ok(case) => last = case,
            Err(end) => break end,
        }
        if last.0 % 5000 == 0 {
            eprintln!("{name}: {} cases", last.0);
        }
    };
    let (seed, [a, b]) = last;
    let passed = end == RecvTimeoutError::Disconnected && worker.join().is_ok();
    assert!(
        passed,
        "seed {seed} failed or hung on\n{}\nand\n{}",
        a.escape_ascii(),
        b.escape_ascii()
    );
}

#[test]
fn table() {
    const MIXED: [&str; 5] = [
        "x,colour,y\n1.5,red,2\n,\"dark, green\",3\n4,red,NA\n5,blue,6\n",
        "Title;;\n\n;x;y\n0;1,5;cat\n1;2,25;dog\n2;3;cat\n",
        "\"x\" \"y\"\n\"1\" 1.5 \"a\"\n\"2\" 2.5 \"b\"\n\"3\" 0 \"a\"\n",
        "# x y\n1 2\n3 4\n5 6\n",
        "y\ncat\ndog\ncat\n",
    ];
    fuzz("table", |rng| if rng.random() { pick(rng, &MIXED).into() } else { random::table(rng).1 });
}

#[test]
fn libsvm() {
    fuzz("libsvm", |rng| random::libsvm(rng).1);
}

#[test]
fn matrix_market() {
    fuzz("matrix_market", |rng| random::matrix_market(rng).1);
}

#[test]
fn matlab() {
    fuzz("matlab", |rng| random::matlab(rng).1);
}

#[test]
fn idx() {
    fuzz("idx", |rng| random::idx(rng).1);
}

#[test]
fn npy() {
    fuzz("npy", |rng| random::numpy(rng).1);
}

#[test]
fn archive() {
    // An array that is damaged before it is zipped gets past the checksum.
    fuzz("npz", |rng| {
        let mut arrays = random::arrays(rng).1;
        let at = rng.random_range(0..arrays.len());
        let bytes = &mut arrays[at].1;
        let body = bytes.split_off(pick(rng, &[0, 10 + usize::from(bytes[8])]));
        bytes.extend(mutate(body, rng));
        npz(&arrays, rng.random_bool(0.2))
    });
}
