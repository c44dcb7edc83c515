//! Every experiment, at a tiny size.

use std::path::Path;
use std::process::Command;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// Writes files in MNIST's layout: 6 × 6 images, each a noisy copy of its digit's pattern.
fn write_digits(folder: &Path) {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let patterns: Vec<u8> = (0..360).map(|_| rng.random_range(0..128)).collect();
    for (part, count) in [("train", 300_u32), ("t10k", 50)] {
        let labels: Vec<u8> = (0..count).map(|_| rng.random_range(0..10)).collect();
        let pixels = labels.iter().flat_map(|&label| &patterns[36 * label as usize..][..36]);
        let pixels: Vec<u8> = pixels.map(|pixel| pixel + rng.random_range(0..128)).collect();
        let idx = |sides: &[u32], body: &[u8]| {
            let sizes: Vec<u8> = sides.iter().flat_map(|side| side.to_be_bytes()).collect();
            [&[0, 0, 8, sides.len() as u8], &sizes[..], body].concat()
        };
        std::fs::write(
            folder.join(format!("{part}-images-idx3-ubyte.gz")),
            idx(&[count, 6, 6], &pixels),
        )
        .unwrap();
        std::fs::write(folder.join(format!("{part}-labels-idx1-ubyte.gz")), idx(&[count], &labels))
            .unwrap();
    }
}

fn figures(folder: &Path, arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output =
        command.arg("figures").args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_committed_figure_is_drawn() {
    let folder = tempfile::tempdir().unwrap();
    write_digits(folder.path());
    let text = figures(
        folder.path(),
        "--mnist . --out out --csv --size 200 --dimension 100 --rows 300 --steps 31 --width 16",
    );
    assert!(!text.contains("NaN") && !text.contains("skipped"), "{text}");
    let committed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/figures");
    let mut bytes = 0;
    for file in committed.read_dir().unwrap().map(Result::unwrap) {
        let path = folder.path().join("out").join(file.file_name());
        assert!(std::fs::read_to_string(&path).unwrap().contains("<polyline"), "{path:?}");
        assert!(
            std::fs::read_to_string(path.with_extension("csv")).unwrap().lines().count() > 20,
            "{path:?}"
        );
        bytes += file.metadata().unwrap().len();
    }
    assert!(0 < bytes && bytes < 3_000_000);
}

#[test]
fn without_mnist_a_figure_says_where_to_get_it() {
    let folder = tempfile::tempdir().unwrap();
    let text = figures(folder.path(), "1 3 --out out");
    assert!(
        text.contains("Figure 1: skipped. It needs --mnist DIR") && text.contains("http"),
        "{text}"
    );
    assert!(folder.path().join("out/3-whole.svg").exists());
}
