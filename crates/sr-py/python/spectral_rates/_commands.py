"""The command's subcommands, as functions."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _methods, _native
from ._arrays import Array, as_real, doubles, listed, optional_numbers, text, whole
from ._operators import inverse
from ._problem import Problem, ProblemArguments, loss_scale, problem, problem_or_none
from ._results import Bound, Iterate, Report, Result, Schedule, Solution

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
    batches: list[int]
    sampling: str | None


class Run(NamedTuple):
    """The options that only `solve` has."""

    method: str | _methods.Own | None
    error: float | None
    start: Array | None
    callback: Callable[[Array, int, float, float, int], bool] | None
    history: bool
    forecast: bool


def _preconditioner(value: Any, given: Problem) -> str | None:
    """The name of a preconditioner. One's own goes to the problem instead."""
    if value is None or np.isscalar(value):
        return text(value, "precondition", "none")
    size = given.unknowns()
    if size is None:
        raise TypeError(f"a preconditioner needs a matrix, and {given.source} has none; drop it")
    given.preconditioner = inverse(value, size, given.like)
    return None


def _start(value: ArrayLike, given: Problem) -> Array:
    """A warm start, with the vectors of its targets end to end."""
    start, size, count = (
        doubles(as_real(value, "start")),
        given.unknowns(),
        given.layout.targets or 1,
    )
    if size is not None and start.shape not in {(size, count), (size,) if count == 1 else None}:
        shape = (size,) if given.layout.targets is None else (size, count)
        raise ValueError(f"start has the shape {start.shape}; give it the solution's, {shape}")
    return start.ravel(order="F")


def _asks_to_stop(
    callback: Callable[[Iterate], object],
) -> Callable[[Array, int, float, float, int], bool]:
    if not callable(callback):
        raise TypeError("callback must be a function of one argument, the iterate")

    def call(numbers: Array, step: int, loss: float, residual: float, target: int) -> bool:
        iterate = numbers.view(Iterate)
        iterate.step, iterate.loss, iterate.residual, iterate.target = step, loss, residual, target
        try:
            answer = callback(iterate)
        except StopIteration:
            return True
        return answer is True or answer is np.True_

    return call


def _options(
    steps: float | None,
    goal: float | None,
    rtol: float | None,
    noise: float | None,
    precondition: str | None,
    products: float | None,
    seed: int,
    batch: Any = None,
    sampling: str | None = None,
) -> Options:
    if sampling is not None and batch is None:
        raise TypeError("sampling says how batches are drawn; give batch too")
    if (goal is None) + (rtol is None) + (noise is None) < 2:
        raise TypeError("give only one of goal, rtol and noise")
    goal, rtol, noise = optional_numbers(goal=goal, rtol=rtol, noise=noise)
    return Options(
        steps if steps is None else whole(steps, "steps"),
        goal,
        rtol,
        noise,
        precondition,
        products if products is None else whole(products, "products"),
        whole(seed, "seed") if seed else 0,
        [whole(size, "batch") for size in listed(batch)],
        text(sampling, "sampling", "shuffle"),
    )


def _one(batch: float | None) -> int | None:
    return batch if batch is None else whole(batch, "batch")


def analyze(
    *,
    methods: Any = None,
    schedule: Any = None,
    batch: float | Iterable[float] | None = None,
    sampling: Literal["shuffle", "independent"] | None = None,
    steps: float | None = None,
    at: float | Iterable[float] | None = None,
    goal: float | None = None,
    rtol: float | None = None,
    noise: float | None = None,
    precondition: Any = None,
    products: float | None = None,
    fit_ranks: tuple[int, int] | None = None,
    seed: int = 0,
    save_probe: str | os.PathLike[str] | None = None,
    **keywords: Unpack[ProblemArguments],
) -> Report:
    """Forecasts each method's loss, and its steps to the goal, without running it.

    Args:
        methods: Specs such as `"gd"` or `"hb:beta=0.9"`. The default is all, or with a batch,
            `sgd` and `tuned`. The list may also hold what `schedule` takes, apart from a file.
        schedule: Your own rates: a `Schedule`, a file as `sr schedule --csv` writes it, an array of
            learning rates or of heavy-ball rows `(learning_rate, momentum)`, or a PyTorch `SGD`,
            its scheduler, or the pair of both.
        batch: A batch size, or several. Each loss is then an estimate of the mean over runs.
        sampling: Whether each epoch is shuffled (the default), or batches are independent.
        steps: Forecast the loss at steps 0, 1, 2, 5, 10, ... up to this one.
        at: Forecast it at these steps instead.
        goal: The share of its initial value that the loss must fall to.
        rtol: The relative residual to reach instead.
        noise: The noise in the target, as a share of its norm, at which to stop instead.
        precondition: `"diagonal"`, `"cholesky"`, `"incomplete-cholesky"`, `"nystrom"` or
            `"nystrom:rank=N"`. Or your own, as SciPy's `M`: a matrix, a `LinearOperator` or a
            function that applies the inverse of a symmetric positive definite approximation.
        products: The most matrix products to probe with.
        fit_ranks: The first and last rank over which `exponents` are fitted. The default is 10 to a
            tenth of the size, as far as the probe reaches.
        seed: Picks the random vector that finds `lambda_max`.
        save_probe: Write the probe to this JSON file, for `probe=`.
        **keywords: The problem: see `ProblemArguments`.
    """
    if steps is not None and at is not None:
        raise TypeError("give steps or at, not both")
    ranks = None if fit_ranks is None else [whole(rank, "fit_ranks") for rank in listed(fit_ranks)]
    if ranks is not None and len(ranks) != 2:
        raise ValueError("fit_ranks is the first and the last rank; give two, such as (10, 500)")
    destination = (
        None
        if save_probe is None
        else _native.Destination.for_probe(save_probe, keywords.get("probe"))
    )
    given = problem(keywords, analyze)
    options = _options(
        steps,
        goal,
        rtol,
        noise,
        _preconditioner(precondition, given),
        products,
        seed,
        batch,
        sampling,
    )
    points = [whole(step, "at") for step in listed(at)]
    used = _methods.methods(methods, schedule, options.steps or max(points, default=None))
    output = _native.analyze(given, options, used, points, save_probe is not None, ranks)
    if destination:
        destination.write(output.probe() or "")
    report = Report(output)
    _methods.check_weight_decay(used, given.least_ridge(), report)
    return report


def solve(
    *,
    method: Any = None,
    schedule: Any = None,
    batch: float | None = None,
    sampling: Literal["shuffle", "independent"] | None = None,
    steps: float | None = None,
    error: float | None = None,
    goal: float | None = None,
    rtol: float | None = None,
    noise: float | None = None,
    precondition: Any = None,
    start: ArrayLike | None = None,
    callback: Callable[[Iterate], object] | None = None,
    history: bool = False,
    forecast: bool = False,
    model: str | os.PathLike[str] | None = None,
    products: float | None = None,
    seed: int = 0,
    **keywords: Unpack[ProblemArguments],
) -> Solution:
    """Solves a problem, by a factorisation or by iterating, whichever is faster.

    With no goal, a design or a Hessian is solved to a relative error of 1e-6. A kernel problem, or
    one with a predefined method, is solved to a relative residual of 1e-6. With no
    ridge, method, goal or steps, `data` gets its ridge and its lengthscale chosen.

    Args:
        method: A spec. The default is the one that usually takes the least time, or with a batch,
            `tuned`.
        batch: The samples in each step, which `seed` draws. With no goal, it takes all its steps.
        steps: The most steps to take. With `rtol=0`, it takes exactly these.
        error: The estimated relative error of the solution at which to stop.
        precondition: `"none"`, or as in `analyze`. With no method, the default is the fastest.
        start: Where to start, in place of 0. It has the solution's shape.
        callback: Gets the `Iterate` after each step. It stops the run by returning `True` or by
            raising `StopIteration`.
        history: Record the loss and the residual of every step.
        forecast: Probe the problem too, and plot the run over its forecast.
        model: Save the model in this file, for `load_model` or `sr predict`.

    The other arguments are those of `analyze`.
    """
    if error is not None and (goal, rtol, noise) != (None, None, None):
        raise TypeError("give only one of error, goal, rtol and noise")
    if method is not None and schedule is not None:
        raise TypeError("give method or schedule, not both")
    given = problem(keywords, solve)
    if model is not None and not given.layout.has_rows:
        raise TypeError(f"only data, design and gram have a model, and not {given.source}; drop it")
    destination = None if model is None else _native.Destination.for_model(model)
    options = _options(
        steps,
        goal,
        rtol,
        noise,
        _preconditioner(precondition, given),
        products,
        seed,
        _one(batch),
        sampling,
    )
    if np.isscalar(method):
        text(method, "method", "cg")
    used = _methods.methods(None if method is None else [method], schedule, options.steps)
    run = Run(
        used[0] if used else None,
        optional_numbers(error=error)[0],
        None if start is None else _start(start, given),
        None if callback is None else _asks_to_stop(callback),
        history,
        forecast,
    )
    solution = Solution(_native.solve(given, options, run), given.layout)
    _methods.check_weight_decay(used, given.least_ridge(), solution)
    if destination and solution.model:
        solution.model._native.save(destination)
    return solution


def schedule(
    method: str,
    steps: float,
    *,
    lambda_max: float | None = None,
    batch: float | None = None,
    sampling: Literal["shuffle", "independent"] | None = None,
    goal: float | None = None,
    rtol: float | None = None,
    noise: float | None = None,
    products: float | None = None,
    seed: int = 0,
    **keywords: Unpack[ProblemArguments],
) -> Schedule:
    """Lists the first `steps` learning rates and momenta of a predefined method.

    They are for a problem, named as in `analyze`, or for any whose eigenvalues are at most
    `lambda_max`. A spec with absolute rates needs neither. With a `batch`, `tuned` is designed for
    its noise.
    """
    given, options = (
        problem_or_none(keywords, schedule),
        _options(
            whole(steps, "steps"), goal, rtol, noise, None, products, seed, _one(batch), sampling
        ),
    )
    if given and lambda_max is not None:
        raise TypeError("give a problem or lambda_max, not both")
    scale = loss_scale(keywords.get("loss_scale"))
    return Schedule(_native.schedule(given, options, method, lambda_max, scale))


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

    `"uniform"`, `"exponential"` and `"marchenko-pastur"` give the expected squared distance to the
    solution, relative to the start, for the density that the parameters of `method` describe.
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
