"""Runs the command that `cargo test --workspace` has built."""

import subprocess
from pathlib import Path

PROGRAM = Path(__file__).parents[3] / "target/debug/sr"


def command(arguments, folder=None):
    assert PROGRAM.exists(), "run `cargo test --workspace` first, which builds the command"
    run = subprocess.run([PROGRAM, *arguments.split()], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout
