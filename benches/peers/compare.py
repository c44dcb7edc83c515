"""Runs every row of the speed table beside its peers, and writes the table."""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from mnist import LEARNING_RATE, STEPS
from sides import Side, race

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs/performance.md"
TRIANGLE = 4e8


@dataclass
class Row:
    number: int
    job: str
    ours: Side
    peers: list[Side]
    """The fastest of them counts."""
    target: float | None
    tolerance: float
    work: tuple[float, float] | None = None
    """The bytes that it must read or write, and its operations in double precision."""


def part(name: str, job: str, *arguments: object, rounds: int | None = None) -> Side:
    return Side(name, [sys.executable, HERE / "parts.py", job, *arguments], rounds=rounds)


def mnist_rows(build: Path, mnist: Path, scratch: Path) -> Iterator[Row]:
    def peer(name: str, job: str, rounds: int | None = None) -> Side:
        return Side(name, [sys.executable, HERE / "mnist.py", job, mnist, 10_000], list, rounds)

    def losses(report: Any) -> list[float]:
        return [point["loss"] for point in report["forecasts"][0]["points"]]

    def norm(_: Any) -> list[float]:
        return [float(np.linalg.norm(np.load(scratch / "c.npy")))]

    problem = ["--json", "--data", mnist / "train-images-idx3-ubyte.gz", "--rows", 10_000]
    problem += ["--target", mnist / "train-labels-idx1-ubyte.gz"]
    method = ["--method", f"gd:lr={LEARNING_RATE}", "--at", ",".join(map(str, STEPS))]
    analyze = [build / "sr", "analyze", *problem, *method]
    interpolate = ["--ridge", 0, "--out", scratch / "c.npy"]
    solve = Side("sr", [build / "sr", "solve", *problem, *interpolate], norm)
    # The kernel's dot products are exact in single precision, so each counts as half.
    kernel = 0.5 * 784 * 1e8
    job, work = "GD's loss on MNIST up to step 1e5, from the files", (133 * TRIANGLE, kernel)
    yield Row(
        1, job, Side("sr", analyze, losses), [peer("NumPy, `eigh`", "eigh", 1)], 70, 1e-6, work
    )
    yield Row(
        2,
        "The same",
        Side("sr", analyze, losses),
        [peer("NumPy, Lanczos on `dsymv`", "lanczos")],
        3,
        1e-6,
        work,
    )
    solvers = [
        peer("SciPy `cg`", "cg", 2),
        peer("SciPy `minres`", "minres", 2),
        peer("Cholesky", "cholesky"),
    ]
    yield Row(3, "Solve that problem to 1e-6", solve, solvers, 6, 1e-4)
    ours = Side("sr", [build / "worker", "kernel", mnist])
    yield Row(
        4, "Build its kernel", ours, [part("NumPy", "kernel", mnist)], 2.5, 1e-6, (TRIANGLE, kernel)
    )


def other_rows(build: Path) -> Iterator[Row]:
    def ours(job: str) -> Side:
        return Side("sr", [build / "worker", job])

    peers = [part("NumPy `@`", "dgemv"), part("`dsymv`", "dsymv")]
    yield Row(5, "Symmetric product, N = 1e4", ours("product"), peers, 1, 1e-9, (TRIANGLE, 0))
    peers = [part("`dsymv`", "dsymv")]
    yield Row(6, "The same, stored in `f32`", ours("single"), peers, 2, 1e-5, (TRIANGLE / 2, 0))
    peers = [part("`dgemm`", "dgemm"), part("`dsymm`", "dsymm")]
    yield Row(7, "The same, ten vectors in `f64`", ours("block"), peers, 3, 1e-9, (0, 2e9))
    # Three diagonals of `f32`, and each vector read and written once.
    job, work = "A CG step, 2-D Poisson, 1e6 unknowns", (9.5 * 8e6, 0)
    peers = [part("SciPy `cg`, CSR", "cg-csr"), part("SciPy `cg`, DIA", "cg-dia")]
    yield Row(8, job, ours("cg"), peers, 2.5, 1e-7, work)
    yield Row(
        8, "The same", ours("cg"), [Side("faer's CG", [build / "worker", "faer"])], 2, 1e-7, work
    )
    peers = [part("SciPy `lsqr`, CSR", "lsqr-csr"), part("SciPy `lsqr`, DIA", "lsqr-dia")]
    yield Row(9, "A least-squares CG step on it", ours("cgls"), peers, 3, 1e-7, (13 * 8e6, 0))

    job, peers = "A loss curve, 1e6 atoms, 1e4 steps", [part("NumPy and BLAS", "curve", rounds=1)]
    yield Row(10, job, ours("curve"), peers, 25, 1e-8)
    peers = [part("SciPy `roots_jacobi`", "rule", rounds=2)]
    yield Row(11, "Gauss-Jacobi rule, 1e4 nodes", ours("rule"), peers, 20, 1e-6)
    job = "Solve a 200 x 200 system from Python"
    yield Row(12, job, part("sr", "small-ours"), [part("SciPy `cg`", "small")], 3, 1e-5)


def solve_rows(mnist: Path | None, bcsstk13: Path | None) -> Iterator[Row]:
    def sides(problem: list[object], peers: dict[str, str]) -> tuple[Side, list[Side]]:
        def side(name: str, solver: str) -> Side:
            return Side(
                name, [sys.executable, HERE / "solves.py", problem[0], solver, *problem[1:]]
            )

        return side("sr", "sr"), [side(name, solver) for solver, name in peers.items()]

    if mnist:
        job = "Ridge regression, 30,000 x 784 pixels, ten targets"
        yield Row(13, job, *sides(["ridge", mnist], {"ridge": "scikit-learn `Ridge`"}), 1.5, 1e-6)
    peers = {driver: f"`lstsq`, `{driver}`" for driver in ("gelsd", "gelsy", "gelss")}
    job = "Dense least squares, 20,011 x 501, condition 1e3"
    yield Row(14, job, *sides(["least-squares", 1e3], peers), 3, 1e-6)
    yield Row(14, "The same, condition 1e6", *sides(["least-squares", 1e6], peers), 3, 1e-6)
    peers = {"splu": "SciPy `splu`"}
    yield Row(15, "A plate with 22,500 unknowns", *sides(["stiffness"], peers), 2, 1e-6)
    if bcsstk13:
        yield Row(15, "`bcsstk13`", *sides(["stiffness", bcsstk13], peers), 2, 1e-6)
    peers = {"cg-csr": "SciPy `cg`, CSR", "cg-dia": "SciPy `cg`, DIA", "pyamg": "pyamg"}
    yield Row(16, "3-D Poisson, 64³ unknowns", *sides(["cube"], peers), 2.5, 1e-5)
    job, peers = "2-D Poisson, 1e6 unknowns, to 1e-8, given pyamg's cycle", {"pyamg": "pyamg"}
    yield Row(22, job, *sides(["square", "cycle"], peers), 1, 1e-5)
    yield Row(
        22,
        "The same by default, where pyamg must build its cycle",
        *sides(["square"], peers),
        None,
        1e-5,
    )


def analysis_rows(mnist: Path | None, bcsstk13: Path | None) -> Iterator[Row]:
    def sides(peer: str, *problem: object) -> tuple[Side, list[Side]]:
        command = [sys.executable, HERE / "analyses.py"]
        return Side("sr", [*command, "sr", *problem]), [Side(peer, [*command, "peer", *problem])]

    if bcsstk13:
        job = "`analyze` of `bcsstk13`, every method"
        yield Row(17, job, *sides("NumPy `eigh`", "stiffness", bcsstk13), 1, 0.02)
    if mnist:
        job = "`analyze` of a design of 30,000 x 784 pixels"
        yield Row(18, job, *sides("JᵀJ and `eigh`", "pixels", mnist), 0.5, 0.02)
    job = "`analyze` of 2-D Poisson, 90,000 unknowns, every method"
    yield Row(19, job, *sides("`sr`, only `cg`", "square"), 0.67, 1e-9)


def training_rows(mnist: Path) -> Iterator[Row]:
    def side(name: str, job: str, rounds: int | None = None) -> Side:
        return Side(name, [sys.executable, HERE / "training.py", job, mnist], rounds=rounds)

    job = "Forecast 45 SGD settings for 20 epochs of MNIST pixels, and design one"
    yield Row(20, job, side("sr", "forecast"), [side("PyTorch, each once", "train", 1)], 25, 0.01)


def model_row() -> Row:
    command: list[object] = [sys.executable, HERE / "models.py"]
    job = "Kernel regression on 4,000 rows, choosing the ridge and the lengthscale"
    peer = Side("`GridSearchCV`, 30 settings", [*command, "grid"], rounds=2)
    return Row(21, job, Side("sr", [*command, "sr"]), [peer], 10, 0.05)


def shape_rows() -> Iterator[Row]:
    """Jobs that have no target. They show where the lead holds, and where it does not."""
    lstsq = {driver: f"`lstsq`, `{driver}`" for driver in ("gelsd", "gelsy")}
    ridge = {solver: f"`Ridge`, `{solver}`" for solver in ("lsqr", "sparse_cg")}
    jacobi, direct = {"cg": "SciPy `cg`, Jacobi"}, {"spsolve": "SciPy `spsolve`"}
    jobs: list[tuple[int, str, tuple[object, ...], dict[str, str]]] = [
        (23, "Dense least squares, 30 x 10", ("dense", 30, 10), lstsq),
        (23, "The same, 1e6 x 3", ("dense", 10**6, 3), lstsq),
        (23, "The same, 100 x 1e5", ("dense", 100, 10**5), lstsq),
        (23, "The same, 1e5 x 100 in `float32`", ("dense", 10**5, 100, 1, 0, 32), lstsq),
        (23, "The same, 5,000 x 300 with 1,000 targets", ("dense", 5000, 300, 1000), lstsq),
        (24, "The same, 20,011 x 501, condition 1e10", ("dense", 20_011, 501, 1, 10), lstsq),
        (24, "Its transpose", ("dense", 501, 20_011, 1, 10), lstsq),
        (25, "A dense definite system of 4,000", ("definite", 4000), {"cholesky": "Cholesky"}),
        (26, "Sparse ridge regression, 1e6 x 1,000", ("sparse", 10**6, 1000, 10), ridge),
        (26, "The same, 1e5 x 1e6", ("sparse", 10**5, 10**6, 30), ridge),
        (27, "A random graph of 1e6 nodes, to a residual", ("graph", 10**6, 1), jacobi),
        (27, "The same, to an error", ("graph", 10**6, 0), jacobi),
        (28, "2-D Poisson, 40,000 unknowns, 50 targets", ("grid", 200, 2, 50), direct),
        (28, "A tridiagonal system of 1e6", ("grid", 10**6, 1, 1), direct),
        (28, "The same", ("grid", 10**6, 1, 1), {"banded": "`solveh_banded`"}),
    ]
    for number, job, (problem, *sizes), peers in jobs:
        ours, *others = (
            Side(name, [sys.executable, HERE / "shapes.py", problem, solver, *sizes], rounds=5)
            for solver, name in {"sr": "sr", **peers}.items()
        )
        yield Row(number, job, ours, others, None, 1e-4)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


def machine(build: Path, rounds: int) -> tuple[float, str]:
    """The operations in a second, and a paragraph on the machine."""
    stream = Side("sum", [build / "worker", "bandwidth"], checked=False)
    dgemm = part("dgemm", "multiplication")
    race([dgemm, stream], rounds, 1e-9)
    bandwidth, rate = TRIANGLE / stream.seconds, 2 * 3000**3 / min(dgemm.times)
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    rust = subprocess.run(
        ["rustc", "--version"], capture_output=True, text=True, check=True
    ).stdout.split()[1]
    return (
        rate,
        (
            f"{os.cpu_count()} cores of {found[1] if found else platform.machine()}, "
            f"which read {bandwidth / 1e9:.0f} GB/s "
            f"and multiply matrices at {rate / 1e9:.0f} GFLOP/s.\n"
            f"Rust {rust}, Python {platform.python_version()}, "
            f"NumPy {np.__version__}, SciPy {scipy.__version__}. Medians of up to {rounds} rounds."
        ),
    )


def line(row: Row, stream: Side, rate: float) -> str:
    ours, peer = row.ours, min(row.peers, key=lambda side: side.seconds)
    ratio = peer.over(ours)
    share = row.work and (
        row.work[0] / TRIANGLE * stream.over(ours) + row.work[1] / rate / ours.seconds
    )
    met = ratio >= (row.target or 0)
    cells = [
        str(row.number),
        row.job,
        f"{duration(ours.seconds)}, {ours.megabytes:.0f} MB",
        f"{peer.name}: {duration(peer.seconds)}, {peer.megabytes:.0f} MB",
        f"**{ratio:.{(ratio < 20) + (ratio < 4)}f}**",
        f"{row.target:g}, {'met' if met else 'missed'}" if row.target else "",
        f"{share:.0%}" if share else "",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", required=True, type=Path)
    parser.add_argument("--mnist", type=Path)
    parser.add_argument("--bcsstk13", type=Path)
    parser.add_argument("--rounds", default=15, type=int)
    parser.add_argument("rows", nargs="*", type=int)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        package = shutil.copytree(
            HERE.parents[1] / "crates/sr-py/python/spectral_rates", Path(folder, "spectral_rates")
        )
        library = next(
            path
            for name in ("libsr_py.so", "libsr_py.dylib")
            if (path := args.build / name).exists()
        )
        shutil.copy(library, package / "_native.abi3.so")
        os.environ["PYTHONPATH"] = folder
        rows = [
            *(mnist_rows(args.build, args.mnist, Path(folder)) if args.mnist else ()),
            *other_rows(args.build),
            *solve_rows(args.mnist, args.bcsstk13),
            *analysis_rows(args.mnist, args.bcsstk13),
            model_row(),
            *shape_rows(),
            *(training_rows(args.mnist) if args.mnist else ()),
        ]
        rows.sort(key=lambda row: row.number)
        rate, hardware = machine(args.build, args.rounds)
        lines = [
            hardware,
            "",
            "| # | Job | `sr` | Best peer | Ratio | Target | Of the limit |",
            "|---" * 7 + "|",
        ]
        print("\n".join(lines), flush=True)
        for row in rows:
            if row.number in args.rows or not args.rows:
                # Bandwidth varies from minute to minute, so each row has its own.
                stream = Side("sum", [args.build / "worker", "bandwidth"], checked=False)
                race([row.ours, *row.peers, stream], args.rounds, row.tolerance)
                lines.append(line(row, stream, rate))
                print(lines[-1], flush=True)
    if args.rows or not (args.mnist and args.bcsstk13):
        print(f"{PAGE.name} is written only for all the rows, which need --mnist and --bcsstk13.")
    else:
        before, _, after = PAGE.read_text(encoding="utf-8").split("<!-- xtask bench -->")
        PAGE.write_text(
            "<!-- xtask bench -->".join([before, "\n" + "\n".join(lines) + "\n", after]),
            encoding="utf-8",
        )


if __name__ == "__main__":
    main()
