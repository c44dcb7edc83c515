"""Plain CG's estimated steps, from a tenth of the products, against SciPy's real ones.

Usage: cg_steps.py [MATRIX.mtx]... Each system is scaled to a unit diagonal.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyamg
import scipy.io
import scipy.sparse as sp
import spectral_rates as sr
from scipy.sparse.linalg import cg


def diffusion(side: int, contrast: float, rng: np.random.Generator) -> Any:
    """Diffusion on a square, with log-normal conductances."""
    step, same = sp.diags([-1.0, 1.0], [0, -1], shape=(side + 1, side)), sp.eye(side)
    gradient = sp.vstack([sp.kron(step, same), sp.kron(same, step)])
    return gradient.T @ sp.diags(np.exp(contrast * rng.normal(size=gradient.shape[0]))) @ gradient


def systems(rng: np.random.Generator) -> Iterator[tuple[str, Any]]:
    gallery = pyamg.gallery
    for grid in [(3000,), (220, 220), (400, 100), (50, 50, 50), (120, 30, 30)]:
        yield f"Poisson {grid}", gallery.poisson(grid)
    yield "plate", gallery.poisson((70, 40)) @ gallery.poisson((70, 40))
    yield "heat step", gallery.poisson((250, 250)) + 5e-4 * sp.eye(62_500)
    for side, ratio in [(130, 0.3), (70, 0.45)]:
        yield f"elasticity {ratio}", gallery.linear_elasticity((side, side), nu=ratio)[0]
    for angle in [0.0, 0.3, 0.8]:
        stencil = gallery.diffusion_stencil_2d(epsilon=0.01, theta=angle, type="FE")
        yield f"anisotropy at {angle}", gallery.stencil_grid(stencil, (160, 160))
    for contrast in [0.5, 1.5, 2.5]:
        yield f"diffusion {contrast}", diffusion(140, contrast, rng)
    for path in sys.argv[1:]:
        yield path, scipy.io.mmread(path)


def real_steps(matrix: Any, target: Any) -> int:
    steps: list[None] = []
    cg(matrix, target, rtol=1e-8, maxiter=10**6, callback=lambda _: steps.append(None))
    return len(steps)


def main() -> None:
    rng, ratios = np.random.default_rng(1), []
    for name, given in systems(rng):
        scale = sp.diags(given.diagonal() ** -0.5)
        matrix, size = sp.csr_array(scale @ given @ scale), given.shape[0]
        for kind, target in [("random", rng.normal(size=size)), ("ones", np.ones(size))]:
            steps = real_steps(matrix, target)
            report = sr.analyze(
                hessian=matrix, target=target, methods="cg", rtol=1e-8, products=steps // 10
            )
            ratios.append((report.forecasts[0].steps_to_goal.step or np.nan) / steps)
            print(f"{name}, {kind}: {steps} steps, estimate over that {ratios[-1]:.2f}")
    within = np.abs(np.log(ratios)) <= np.log(2.5)
    print(f"{within.sum()} of {len(ratios)} are within a factor of 2.5")


if __name__ == "__main__":
    main()
