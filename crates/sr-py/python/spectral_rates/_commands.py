"""The command's subcommands, as functions."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._arrays import listed, optional_numbers, text, whole
from ._problem import ProblemArguments, problem, problem_or_none
from ._results import Bound, Report, Result, Schedule, Solution

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Options(NamedTuple):
    """The options that several functions share."""

    steps: int | None
    goal: float | None
    rtol: float | None
    noise: float | None
    precondition: str | None
    products: int | None
    seed: int


def _options(
    steps: float | None,
    goal: float | None,
    rtol: float | None,
    noise: float | None,
    precondition: str | None,
    products: float | None,
    seed: int,
) -> Options:
    if (goal is None) + (rtol is None) + (noise is None) < 2:
        raise TypeError("give only one of goal, rtol and noise")
    goal, rtol, noise = optional_numbers(goal=goal, rtol=rtol, noise=noise)
    return Options(
        steps if steps is None else whole(steps, "steps"),
        goal,
        rtol,
        noise,
        text(precondition, "precondition", "none"),
        products if products is None else whole(products, "products"),
        whole(seed, "seed") if seed else 0,
    )


def analyze(
    *,
    methods: str | Iterable[str] | None = None,
    steps: float | None = None,
    at: float | Iterable[float] | None = None,
    goal: float | None = None,
    rtol: float | None = None,
    noise: float | None = None,
    precondition: str | None = None,
    products: float | None = None,
    seed: int = 0,
    save_probe: str | os.PathLike[str] | None = None,
    **keywords: Unpack[ProblemArguments],
) -> Report:
    """Forecasts each method's loss, and its steps to the goal, without running it.

    Args:
        methods: Specs such as `"gd"` or `"hb:beta=0.9"`. The default is all.
        steps: Forecast the loss at steps 0, 1, 2, 5, 10, ... up to this one.
        at: Forecast it at these steps instead.
        goal: The share of its initial value that the loss must fall to.
        rtol: The relative residual to reach instead.
        noise: The noise in the target, as a share of its norm, at which to stop instead.
        precondition: `"diagonal"`, `"nystrom"` or `"nystrom:rank=N"`.
        products: The most matrix products to probe with.
        seed: Picks the random vector that finds `lambda_max`.
        save_probe: Write the probe to this JSON file, for `probe=`.
        **keywords: The problem: see `ProblemArguments`.
    """
    if steps is not None and at is not None:
        raise TypeError("give steps or at, not both")
    destination = (
        None
        if save_probe is None
        else _native.Destination.for_probe(save_probe, keywords.get("probe"))
    )
    options = _options(steps, goal, rtol, noise, precondition, products, seed)
    points = [whole(step, "at") for step in listed(at)]
    output = _native.analyze(
        problem(keywords, analyze), options, listed(methods), points, save_probe is not None
    )
    if destination:
        destination.write(output.probe() or "")
    return Report(output)


def solve(
    *,
    method: str | None = None,
    steps: float | None = None,
    goal: float | None = None,
    rtol: float | None = None,
    noise: float | None = None,
    precondition: str | None = None,
    history: bool = False,
    forecast: bool = False,
    products: float | None = None,
    seed: int = 0,
    **keywords: Unpack[ProblemArguments],
) -> Solution:
    """Runs a method until its goal, by default a relative residual of 1e-6.

    Args:
        method: A spec. The default is the one that usually takes the least time.
        steps: The most steps to take. With `rtol=0`, it takes exactly these.
        precondition: `"none"`, or as in `analyze`. With no method, the default is the fastest.
        history: Record the loss and the residual of every step.
        forecast: Probe the problem too, and plot the run over its forecast.

    The other arguments are those of `analyze`.
    """
    given, options = (
        problem(keywords, solve),
        _options(steps, goal, rtol, noise, precondition, products, seed),
    )
    return Solution(
        _native.solve(given, options, text(method, "method", "cg"), history, forecast),
        given.columns,
        given.classes,
    )


def schedule(
    method: str,
    steps: float,
    *,
    lambda_max: float | None = None,
    goal: float | None = None,
    rtol: float | None = None,
    noise: float | None = None,
    products: float | None = None,
    seed: int = 0,
    **keywords: Unpack[ProblemArguments],
) -> Schedule:
    """Lists the first `steps` learning rates and momenta of a predefined method.

    They are for a problem, named as in `analyze`, or for any whose eigenvalues are at most
    `lambda_max`. A spec with absolute rates needs neither.
    """
    given, options = (
        problem_or_none(keywords, schedule),
        _options(whole(steps, "steps"), goal, rtol, noise, None, products, seed),
    )
    if given and lambda_max is not None:
        raise TypeError("give a problem or lambda_max, not both")
    return Schedule(_native.schedule(given, options, method, lambda_max))


def bound(
    theorem: str,
    *,
    zeta: float | None = None,
    q: float | None = None,
    nu: float | None = None,
    lambda_: float | None = None,
    lambda_max: float | None = None,
    lambda_min: float | None = None,
    solution_norm: float | None = None,
    method: str | None = None,
    at: float | Iterable[float] | None = None,
    loss: float | None = None,
) -> Bound:
    """Evaluates a theorem at the steps `at`, or finds those that reach `loss`.

    `theorem` is a number such as `"4.4"`, or a name; `theorems()` lists them. The target's mass up
    to x is at most `q * x**zeta`, and the k-th eigenvalue at most `lambda_ * k**-nu`.
    """
    if not isinstance(theorem, str):
        raise TypeError('give the theorem as text, such as "4.10", which as a number would be 4.1')
    numbers = optional_numbers(
        zeta=zeta,
        q=q,
        nu=nu,
        lambda_=lambda_,
        lambda_max=lambda_max,
        lambda_min=lambda_min,
        solution_norm=solution_norm,
        loss=loss,
    )
    return Bound(
        _native.bound(theorem, numbers, method, [whole(step, "at") for step in listed(at)])
    )


def theorems() -> Result:
    """Lists the results that `bound` evaluates."""
    return Result(_native.theorems())


def conditions(
    *,
    zeta: float | None = None,
    q: float | None = None,
    source_zeta: float | None = None,
    source_q: float | None = None,
    nu: float | None = None,
    lambda_: float | None = None,
    products: float | None = None,
    seed: int = 0,
    **keywords: Unpack[ProblemArguments],
) -> Result:
    """Finds a problem's best spectral conditions or, with no problem, relates two by Lemma 2.1.

    The pairs are the exponent and the constant of the target expansion, the source condition and
    the eigenvalue decay. With a problem, an omitted exponent is fitted.
    """
    options = _options(None, None, None, None, None, products, seed)
    numbers = optional_numbers(
        zeta=zeta, q=q, source_zeta=source_zeta, source_q=source_q, nu=nu, lambda_=lambda_
    )
    return Result(_native.conditions(problem_or_none(keywords, conditions), options, numbers))
