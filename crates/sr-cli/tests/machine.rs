//! Limits on memory and threads, full disks, and files that are left as they were found.
#![cfg(target_os = "linux")]

mod common;

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use common::{Folder, close, number};

/// Runs a line of the shell, in which `$SR` is the command.
fn shell(folder: &Folder, line: &str) -> Output {
    let mut command = Command::new("sh");
    command.args(["-c", line]).env("SR", env!("CARGO_BIN_EXE_sr")).env("RAYON_NUM_THREADS", "2");
    command.current_dir(folder.0.path()).output().unwrap()
}

fn samples(rows: u32) -> Folder {
    let folder = Folder::with(&[]);
    let row = |i: u32| {
        format!("{},{},{}\n", f64::from(i).sin(), f64::from(i * 7 % 13), f64::from(i).cos())
    };
    folder.write("x.csv", (0..rows).map(row).collect::<String>());
    folder
}

#[test]
fn under_a_limit_on_the_address_space_a_kernel_is_recomputed_and_the_rest_refused() {
    let folder = samples(9000);
    let solve = "solve --data x.csv --target-column 3 --ridge 1 --method cg --steps 3 --rtol 0";
    let limited = shell(&folder, &format!("ulimit -v 400000; $SR {solve} --json"));
    let run: serde_json::Value = serde_json::from_slice(&limited.stdout).unwrap();
    assert!(run["problem"]["notes"].to_string().contains("recomputed"), "{run}");
    close(&run["loss"], number(&folder.json(solve, 0)["loss"]), 1e-9);

    let refused = shell(&folder, "ulimit -v 400000; $SR analyze --power-law zeta=1,nu=1,size=5e7");
    let message = String::from_utf8(refused.stderr).unwrap();
    assert!(
        refused.status.code() == Some(2) && message.contains("MB of memory is free"),
        "{message}"
    );
}

#[test]
fn a_held_out_forecast_runs_within_its_budget_or_is_refused_at_once() {
    let folder = Folder::with(&[]);
    let row = |i: u32| format!("{},{},{}\n", f64::from(i).sin(), f64::from(i * i).cos(), i % 10);
    folder.write("x.csv", (0..1500).map(row).collect::<String>());
    let problem = "--data x.csv --target-column 3 --one-hot --kernel laplace --test-data x.csv --method gd --products 300";
    let statuses = [40, 75, 100].map(|size| {
        let run = shell(&folder, &format!("$SR analyze {problem} --memory {size}MB"));
        let message = String::from_utf8(run.stderr).unwrap();
        // The first check asks for all that 100 products will take.
        assert!(run.status.success() || message.contains("needs 40.0 MB"), "{size}: {message}");
        run.status.success()
    });
    assert!(!statuses[0] && statuses[2]);
}

#[test]
fn it_runs_on_one_thread_if_no_other_can_start() {
    let run = shell(
        &samples(600),
        "RUST_MIN_STACK=999999999999999 $SR solve --data x.csv --target-column 3",
    );
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
}

#[test]
fn an_error_that_cannot_be_shown_still_exits_with_2() {
    assert_eq!(shell(&samples(1), "$SR solve --data none.csv 2>/dev/full").status.code(), Some(2));
}

#[test]
fn a_file_keeps_its_mode_and_a_killed_write_leaves_nothing() {
    let folder = samples(2000);
    let (solve, out) = (
        "$SR solve --data x.csv --target-column 3 --ridge 1 --out w.csv",
        folder.0.path().join("w.csv"),
    );
    folder.write("w.csv", "old");
    std::fs::set_permissions(&out, PermissionsExt::from_mode(0o600)).unwrap();
    // Past this size, a signal ends the process in the middle of its write.
    assert!(!shell(&folder, &format!("ulimit -c 0; ulimit -f 4; {solve}")).status.success());
    assert_eq!((&*folder.read("w.csv"), folder.0.path().read_dir().unwrap().count()), ("old", 2));

    assert!(shell(&folder, solve).status.success() && folder.column("w.csv").len() == 2000);
    assert_eq!(out.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_first_rows_of_a_table_need_only_their_own_memory() {
    let folder = samples(2000);
    folder.write("long.csv", folder.read("x.csv").repeat(600));
    let solve = "solve --design long.csv --target-column 3 --memory 40MB";
    folder.refuses(solve, "reading the whole file");
    let want = folder.json("solve --design x.csv --target-column 3 --rows 1000", 0);
    assert_eq!(folder.json(&format!("{solve} --rows 1000"), 0)["loss"], want["loss"]);
    // A pipe that never ends.
    let endless = shell(&folder, "yes 1,2.5,5 | $SR solve --design - --target-column 3 --rows 9");
    assert!(endless.status.success());
}
