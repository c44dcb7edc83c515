"""Times `sr` beside its NumPy peers, from the MNIST files to the answer.

The sides alternate, each in a process of its own, and their answers must agree.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mnist import LEARNING_RATE, STEPS

# These would pin OpenBLAS to slower code.
PINS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass
class Run:
    seconds: float
    megabytes: float
    answer: Any


def run(command: list[str]) -> Run:
    unpinned = {k: v for k, v in os.environ.items() if k not in PINS}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=unpinned) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return Run(seconds, usage.ru_maxrss * 1024 / 1e6, json.loads(output))


def report(name: str, runs: list[Run], ours: list[Run]) -> None:
    seconds = statistics.median(run.seconds for run in runs)
    ratio = seconds / statistics.median(run.seconds for run in ours)
    print(f"| {name} | {seconds:.2f} s | {max(r.megabytes for r in runs):.0f} MB | {ratio:.1f} |")


def forecast(sr: str, problem: list[str], peer: list[str], rounds: int) -> None:
    method = ["--method", f"gd:lr={LEARNING_RATE}", "--at", ",".join(map(str, STEPS))]
    ours: list[Run] = []
    peers: dict[str, list[Run]] = {"lanczos": [], "eigh": []}
    for _ in range(rounds):
        for job, runs in peers.items():
            ours.append(run([sr, "analyze", "--json", *problem, *method]))
            runs.append(run([*peer[:2], job, *peer[2:]]))
            points = ours[-1].answer["forecasts"][0]["points"]
            for point, loss in zip(points, runs[-1].answer, strict=True):
                if abs(point["loss"] / loss - 1) > 1e-6:
                    sys.exit(f"{job} gives {loss}, but sr gives {point}")
    report("`sr analyze`", ours, ours)
    for job, runs in peers.items():
        report(f"NumPy kernel, then {job}", runs, ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sr", required=True)
    parser.add_argument("--mnist", required=True, type=Path)
    parser.add_argument("--rows", default="10000")
    parser.add_argument("--rounds", default=3, type=int)
    args = parser.parse_args()

    problem = ["--data", str(args.mnist / "train-images-idx3-ubyte.gz"), "--rows", args.rows]
    problem += ["--target", str(args.mnist / "train-labels-idx1-ubyte.gz"), "--kernel", "ntk"]
    peer = [sys.executable, str(Path(__file__).with_name("mnist.py")), str(args.mnist), args.rows]
    print("| Program | Median time | Peak memory | Times `sr` |\n|---|---|---|---|")
    forecast(args.sr, problem, peer, args.rounds)


if __name__ == "__main__":
    main()
