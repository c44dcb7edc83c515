//! Runs `sr` in a folder of small files.
#![allow(dead_code, reason = "each test file uses its own part")]

use std::process::Command;

use serde_json::Value;

pub struct Folder(pub tempfile::TempDir);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    /// Writes each matrix, given by rows, as a Matrix Market array.
    pub fn with(matrices: &[(&str, &[&[f64]])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, rows) in matrices {
            let values: String = (0..rows[0].len())
                .flat_map(|j| rows.iter().map(move |row| format!("{:e}\n", row[j])))
                .collect();
            let text = format!(
                "%%MatrixMarket matrix array real general\n{} {}\n{values}",
                rows.len(),
                rows[0].len()
            );
            std::fs::write(folder.0.path().join(name), text).unwrap();
        }
        folder
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// The numbers in a file that has one to a line.
    pub fn column(&self, name: &str) -> Vec<f64> {
        self.read(name).lines().filter_map(|line| line.parse().ok()).collect()
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sr"));
        let output =
            command.args(arguments.split_whitespace()).current_dir(self.0.path()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The JSON of a command that exits with `status`.
    pub fn json(&self, arguments: &str, status: i32) -> Value {
        let outcome = self.run(&format!("{arguments} --json"));
        assert_eq!(outcome.status, status, "{arguments}: {}{}", outcome.stdout, outcome.stderr);
        serde_json::from_str(&outcome.stdout).unwrap()
    }

    /// Checks that a command is refused with a message that contains `expected`.
    pub fn refuses(&self, arguments: &str, expected: &str) {
        let Outcome { status, stdout, stderr } = self.run(arguments);
        assert!(
            status == 2 && stdout.is_empty() && stderr.contains(expected),
            "{arguments}: {status}, {stderr}"
        );
    }
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn close(value: &Value, want: f64, tolerance: f64) {
    assert!((number(value) - want).abs() <= tolerance * want.abs(), "got {value}, want {want:e}");
}
