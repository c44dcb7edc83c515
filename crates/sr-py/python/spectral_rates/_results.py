"""Results. Each key of the command's JSON is an attribute."""

import html
import json
import keyword
import os
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Array, as_real, doubles, whole
from ._model import Model
from ._native import Output
from ._problem import Layout
from ._tables import with_holes


class Record:
    """A JSON object, whose keys are attributes.

    If it has `points`, each of their keys is an attribute too: an array, with NaN for what does
    not exist. A key that is one of Python's keywords takes an underscore, as in `lambda_`.
    """

    _kinds: ClassVar[dict[str, type["Record"]]] = {}

    _columns: ClassVar[set[str]] = set()
    """The keys of `points`, for when there are none."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            key = name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name
            if key in self._fields:
                return _wrapped(self._fields[key], self._kinds.get(key, Record))
            points = self._fields.get("points")
            if points is not None and name in (points[0] if points else self._columns):
                return np.array(
                    [np.nan if point[name] is None else point[name] for point in points]
                )
        raise AttributeError(f"there is no {name!r} here")

    def __dir__(self) -> list[str]:
        keys = (key + "_" * keyword.iskeyword(key) for key in self._fields)
        return [*super().__dir__(), *keys, *(self._fields.get("points") or [()])[0]]

    def __repr__(self) -> str:
        fields = ", ".join(f"{key}={value!r}" for key, value in self._fields.items())
        return f"{type(self).__name__}({fields})"

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        fields: dict[str, Any] = json.loads(json.dumps(self._fields))
        return fields


def _wrapped(value: Any, kind: type[Record]) -> Any:
    if isinstance(value, list):
        return [_wrapped(item, kind) for item in value]
    return kind(value) if isinstance(value, dict) else value


class Steps(Record):
    """The first step that reaches the goal, between guaranteed bounds."""

    step: int | None
    lower: int | None
    upper: int | None
    basis: str
    outlook: str


class Forecast(Record):
    """One method's future. The arrays have an entry for each of its `points`."""

    _kinds: ClassVar = {"steps_to_goal": Steps}
    _columns: ClassVar = {"step", "loss", "lower", "upper", "basis"}
    method: str
    spec: str
    batch: int | None
    largest_stable_lr: float | None
    noise_floor: float | None
    steps_to_goal: Steps
    held_out: Record | None
    step: NDArray[np.int64]
    loss: Array
    lower: Array
    upper: Array
    basis: NDArray[np.str_]


class Measure(Record):
    """A discrete measure on the real line."""

    @property
    def nodes(self) -> Array:
        """Where its mass lies, ascending."""
        return np.array(self._fields["nodes"], dtype=np.float64)

    @property
    def weights(self) -> Array:
        """The mass at each node."""
        return np.array(self._fields["weights"], dtype=np.float64)


class Result(Record):
    """What a function returns. It prints as the command's text."""

    def __init__(self, output: Output) -> None:
        self._output = output

    @cached_property
    def _fields(self) -> dict[str, Any]:  # type: ignore[override]
        fields: dict[str, Any] = json.loads(self._output.json())
        return fields

    @cached_property
    def _text(self) -> str:
        return self._output.text().rstrip()

    def __repr__(self) -> str:
        return self._text

    def __getstate__(self) -> dict[str, Any]:
        # The native object cannot be pickled, so all that comes from it is fetched now.
        for kind in type(self).__mro__:
            for name, member in vars(kind).items():
                if isinstance(member, cached_property):
                    getattr(self, name)
        return {name: value for name, value in vars(self).items() if name != "_output"}


class _Illustrated(Result):
    @cached_property
    def _page(self) -> tuple[str, list[tuple[str, str]]]:
        return self._output.page()

    def to_html(self) -> str:
        """The result and its plots, as a page that needs no other file."""
        return self._page[0]

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Writes that page."""
        _native.Destination.for_page(path).write(self.to_html())

    def plots(self) -> dict[str, str]:
        """The SVG of each plot, by its name."""
        return dict(self._page[1])

    def _repr_html_(self) -> str | None:
        # In a frame, the page's styles stay out of the notebook's.
        style = "width: 100%; height: 720px; border: 0; background: white"
        return (
            f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'
            if self.plots()
            else None
        )


class _AtOneRidge(Record):
    _kinds: ClassVar = {"forecasts": Forecast, "measure": Measure}


class Report(_Illustrated):
    """What `analyze` found. A notebook shows it as a page, with its plots."""

    _kinds: ClassVar = {"forecasts": Forecast, "measure": Measure, "ridges": _AtOneRidge}
    loss_scale: float
    ridge: float
    lengthscale: float | None
    best_ridge: float | None
    lambda_max: float
    largest_stable_lr: float
    batching: Record | None
    lambda_min: float | None
    condition: float | None
    lambda_min_resolved: bool
    initial_loss: float
    products: int
    exponents: Record | None
    no_exponents_reason: str | None
    fit: Record | None
    forecasts: list[Forecast]
    recommendation: Record | None
    measure: Measure
    """The target's spectral measure, whose weights add up to its squared norm."""
    ridges: list[Record]


class Spectrum(_Illustrated):
    """What `spectrum` found. Each basis is `exact`, `converged` or `estimated`."""

    _kinds: ClassVar = {"density": Measure}
    size: int
    products: int
    lambda_min: float
    lambda_min_basis: str
    lambda_max: float
    lambda_max_basis: str
    rounding: float
    """About how far rounding may have moved an eigenvalue."""
    trace: float
    trace_basis: str
    trace_error: float | None
    """The standard error of an estimated trace."""
    density: Measure
    """The density of the eigenvalues, whose weights add up to `size`."""
    density_basis: str

    @cached_property
    def eigenvalues(self) -> Array:
        """All the eigenvalues, or those at both ends that have converged, ascending."""
        return np.array(self._fields["eigenvalues"], dtype=np.float64)

    @cached_property
    def indices(self) -> NDArray[np.int64]:
        """The place of each in the ascending list of all eigenvalues, from 0."""
        return np.array(self._fields["indices"], dtype=np.int64)


class Iterate(np.ndarray[Any, np.dtype[np.float64]]):
    """What `solve`'s callback gets: a copy of the iterate, with the run's state as attributes."""

    step: int
    loss: float
    residual: float
    target: int
    """Which target it is for, from 0. Under a schedule it holds them all, end to end."""

    @property
    def solution(self) -> Array:
        """The same numbers as a plain array."""
        return np.asarray(self)


class Solution(_Illustrated):
    """What `solve` returns. Check `done`: a run that ends short of its goal raises nothing."""

    stop: str
    batch: int | None
    loss_scale: float
    steps: int
    products: int
    loss: float
    residual: float
    error: float | None
    condition: float | None
    message: str | None
    warning: str | None
    held_out: Record | None
    ridge: float
    lengthscale: float | None
    intercept: float | list[float] | None
    rmse: float | None
    r2: float | None
    classes: NDArray[Any] | None
    """If the target has classes, that of each column."""

    def __init__(self, output: Output, layout: Layout) -> None:
        super().__init__(output)
        self._layout, self._targets, self.classes = layout, layout.targets, layout.classes

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_layout"}

    @cached_property
    def model(self) -> Model | None:
        """What predicts new rows, for `data`, `design` or `gram`, unless the run diverged."""
        native, layout = self._output.model(), self._layout
        if native is None or not layout.has_rows:
            return None
        if layout.columns is not None:
            native = native.with_columns(layout.columns)
        elif layout.labels is not None:
            native = native.with_classes(layout.labels)
        return Model(native, layout.classes, layout.targets is None)

    def _model(self) -> Model:
        if self.model is None:
            raise ValueError(
                "only a run on data, design or gram has a model, and only if it did not diverge"
            )
        return self.model

    def predict(self, data: Any, *, drop_missing: bool = False) -> Array:
        """The predictions for new rows: see `Model.predict`."""
        return self._model().predict(data, drop_missing=drop_missing)

    def classify(self, data: Any, *, drop_missing: bool = False) -> NDArray[Any]:
        """The class of each new row: see `Model.classify`."""
        return self._model().classify(data, drop_missing=drop_missing)

    def _shaped(self, name: str) -> Array:
        array = self._output.array(name)
        return array if self._targets is None else array.reshape(self._targets, -1).T

    @cached_property
    def done(self) -> bool:
        """Whether the run reached its goal, or with `rtol=0` took all its steps."""
        return self._output.is_done()

    @cached_property
    def solution(self) -> Array:
        """`w`, `c` or `x`, with a column for each target if the target had columns."""
        return self._shaped("solution")

    @cached_property
    def predictions(self) -> Array:
        """The predictions for `test_data`, shaped alike. Empty without it."""
        predictions: Array = with_holes(self._shaped("predictions"), self._layout.dropped, np.nan)
        return predictions

    @cached_property
    def losses(self) -> Array:
        """With `history=True`, the loss at the start and after each step."""
        return self._output.array("losses")

    @cached_property
    def residuals(self) -> Array:
        """The relative residual at the same steps."""
        return self._output.array("residuals")


class Schedule(Result):
    """A predefined method's rates, and its residual polynomials."""

    spec: str
    update: str
    """`heavy_ball`, `nesterov`, `sgd` or `sgd_nesterov`. Printing the schedule shows its step."""
    loss_scale: float
    """The multiple of the loss that the learning rates are for."""
    lambda_max: float | None

    @cached_property
    def learning_rate(self) -> Array:
        """The absolute learning rate of each step."""
        return self._output.array("learning_rate")

    @cached_property
    def momentum(self) -> Array:
        """The momentum of each step, under the rule `update`."""
        return self._output.array("momentum")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # A pickle may lack the scale, which is then 1.
        self._fields.setdefault("loss_scale", 1.0)
        self._output = _native.table(
            self.learning_rate * self.loss_scale, self.momentum, self.update, self.lambda_max
        )

    def _step(self, step: int | None) -> int:
        return len(self.learning_rate) if step is None else whole(step, "step")

    def _values(self, eigenvalues: ArrayLike, step: int | None, flattened: bool) -> Array:
        points = doubles(as_real(eigenvalues, "eigenvalues"))
        return self._output.residual(self._step(step), points.ravel(), flattened).reshape(
            points.shape
        )

    def residual(self, eigenvalues: ArrayLike, step: int | None = None) -> Array:
        """What `step` steps, by default all, multiply the error at each eigenvalue by."""
        return self._values(eigenvalues, step, False)

    def flattened(self, eigenvalues: ArrayLike, step: int | None = None) -> Array:
        """The largest square of that factor between each eigenvalue and `lambda_max`."""
        return self._values(eigenvalues, step, True)

    def roots(self, step: int | None = None) -> Array:
        """The eigenvalues at which that factor is 0, ascending."""
        return self._output.roots(self._step(step))

    def __repr__(self) -> str:
        lines = super().__repr__().splitlines()
        return "\n".join(lines if len(lines) < 30 else [*lines[:14], "  ...", *lines[-5:]])


class Bound(Result):
    """What a theorem says at each step. A kind of value that it does not give is NaN."""

    _columns: ClassVar = {"step", "exact", "asymptote", "upper", "lower"}
    constants: Record
    steps_for_loss: Record | None
    step: NDArray[np.int64]
    exact: Array
    asymptote: Array
    upper: Array
    lower: Array
