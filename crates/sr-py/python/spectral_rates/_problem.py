"""The keywords that name a problem."""

import difflib
import numbers
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Array, as_array, as_real, doubles, is_tensor, listed, number, text, whole
from ._operators import Tagged, callback, is_operator, stored
from ._tables import Selection, as_frame, is_categorical, is_frame, is_missing, key


class ProblemArguments(TypedDict, total=False):
    """The keywords that name a problem. Give exactly one of the first eight.

    A matrix is an array, a tensor, a SciPy sparse array, a `LinearOperator`, or a function of a
    vector; as a design, it is a pair of functions `(matvec, rmatvec)`. A function gets tensors if
    the target is one, on its device and of its type (for integers, PyTorch's default), and NumPy
    arrays otherwise. For `design` and `data`, a data frame is treated as a table in a file is: its
    text columns are one-hot encoded, and its columns are matched by name.

    Attributes:
        design: Least squares with this matrix J: minimise |Jw - y|^2 / 2.
        gram: Kernel regression with this Gram matrix K: fit Kc = y.
        hessian: A symmetric positive semidefinite system Hx = b.
        data: Kernel regression on these samples, one to a row. With more axes, they are images.
        spectrum: A known spectrum, in two columns: eigenvalue and mass.
        power_law: The diagonal problem with the keys `zeta`, `nu` and `size`.
        demo: Generated samples with an indicator target.
        probe: The file of a saved probe.
        target: The vector y or b, or a column for each of several targets.
        rhs: Another name for `target`.
        target_column: The label of a data frame's column that is the target instead, or a list.
        ignore_column: The label of one to leave out, or a list.
        drop_missing: Drop a data frame's rows that lack a value.
        missing: The texts or numbers that stand for no value in a data frame, in place of `"NA"`
            and its like. `None` and NaN always do.
        one_hot: The target holds classes: fit a 0/1 column for each, in sorted order. A target of
            text always does.
        intercept: For `design`, fit a constant too, which no ridge penalises. For `data`, centre
            the target under any `scale`.
        weights: The weight of each row's squared error.
        weight_column: The label of a data frame's column that has them instead.
        test_data: Held-out rows. For `gram`, their kernel with the training samples.
        test_target: Their targets. A row whose target is missing is predicted, but not scored.
        ridge: Added to the diagonal, or times |w|^2 / 2 to a least-squares loss. `"auto"` chooses
            it from the data, and `"held-out"` by `test_data`. `analyze` takes a list.
        loss_scale: Learning rates and losses are those of this multiple of the loss, or of the mean
            squared error.
        outputs: Each sample owns this many consecutive rows, which a batch takes together.
        kernel: For `data`. The default is `ntk` for images, and otherwise `rbf`.
        lengthscale: For `data`, after scaling, or `"auto"` or `"held-out"`. The default is the
            median distance, but `"auto"` where the ridge is by default.
        scale: For `data`. The default is `rms` for images, and otherwise `standard`.
        precision: `single` stores a kernel or a symmetric array as `float32`, or says that an
            operator is.
        memory: The most memory for the call to take, such as `"500MB"`, beyond any conversion of
            its input to `float64` or CSR. The default is what is free.
    """

    design: Any
    gram: Any
    hessian: Any
    data: ArrayLike
    spectrum: ArrayLike
    power_law: Mapping[str, float]
    demo: bool
    probe: str | os.PathLike[str]
    target: ArrayLike
    rhs: ArrayLike
    target_column: Any
    ignore_column: Any
    drop_missing: bool
    missing: Any
    one_hot: bool
    intercept: bool
    weights: ArrayLike
    weight_column: Any
    test_data: Any
    test_target: ArrayLike
    ridge: ArrayLike
    loss_scale: float | Literal["mse"]
    outputs: int
    kernel: Literal["ntk", "rbf", "laplace", "matern32", "matern52", "linear"]
    lengthscale: float | Literal["auto", "held-out"]
    scale: Literal["standard", "rms", "none"]
    precision: Literal["single", "double"]
    memory: str | float


_MATRICES = ("design", "gram", "hessian", "data")
_SOURCES = (*_MATRICES, "spectrum", "power_law", "demo", "probe")
_SWITCHES = {"demo", "one_hot", "intercept", "drop_missing"}
_FOR_FRAMES = ("target_column", "ignore_column", "weight_column", "drop_missing", "missing")


@dataclass
class Layout:
    """What is needed to shape a problem's results, and to read new rows."""

    has_rows: bool = False
    """Whether the problem is a regression on the user's own rows."""
    targets: int | None = None
    """The number of targets, unless the target is a vector."""
    classes: NDArray[Any] | None = None
    labels: list[float | str] | None = None
    """The classes of an array's target, as the native module takes them."""
    columns: _native.Columns | None = None
    """Those of a data frame."""
    dropped: list[int] = field(default_factory=list)
    """The held-out rows that lack a value."""


@dataclass
class Problem:
    """A problem as the native module takes it."""

    source: str
    ridges: list[str] = field(default_factory=list)
    intercept: bool = False
    weights: Array | None = None
    lacks_constant: bool = False
    notes: list[str] = field(default_factory=list)
    loss_scale: str | None = None
    outputs: int | None = None
    matrix: Tagged | None = None
    targets: Array | None = None
    test_matrix: Tagged | None = None
    test_targets: Array | None = None
    preconditioner: Tagged | None = None
    rounding: float = sys.float_info.epsilon
    """The relative rounding of the type in which the matrix came."""
    precision: str | None = None
    images: bool = False
    kernel: str | None = None
    lengthscale: str | None = None
    scale: str | None = None
    power_law: tuple[float, float, int] | None = None
    probe: str | None = None
    memory: str | None = None
    layout: Layout = field(default_factory=Layout)
    like: Any = None
    """The target, if it is a tensor, since functions then get tensors like it."""

    def least_ridge(self) -> float:
        """The least of the ridges that are numbers."""
        return min((float(x) for x in self.ridges if not x[0].isalpha()), default=0.0)

    def unknowns(self) -> int | None:
        """The length of one target's solution, if the problem has a matrix."""
        if self.matrix is None or self.targets is None:
            return None
        kind, first = self.matrix[:2]
        shape = first if kind == "sparse" else first.shape
        return int(shape[1] if self.source == "design" else shape[0])


def _given(keywords: Mapping[str, Any], caller: Callable[..., Any]) -> dict[str, Any]:
    """The keywords that are set. `caller` is the function that got them."""
    known = ProblemArguments.__annotations__
    for name in keywords.keys() - known.keys():
        close = difflib.get_close_matches(name, [*known, *(caller.__kwdefaults__ or ())], 1, 0.8)
        remedy = f"did you mean {close[0]!r}?" if close else f"a problem takes {', '.join(known)}"
        raise TypeError(
            f"{caller.__name__}() got an unexpected keyword argument {name!r}; {remedy}"
        )
    return {
        name: value
        for name, value in keywords.items()
        if (value if name in _SWITCHES else value is not None and value is not False)
    }


def _setting(value: Any, name: str) -> str:
    """A number, or the way to choose it, as the command has it."""
    if isinstance(value, str) and value not in ("auto", "held-out", "held_out"):
        raise TypeError(f'{name} = {value!r}: give one real number, "auto" or "held-out"')
    return value if isinstance(value, str) else repr(number(value, name))


def loss_scale(value: Any) -> str | None:
    """A loss scale as the command has it."""
    return value if value is None or isinstance(value, str) else repr(number(value, "loss_scale"))


def problem_or_none(keywords: Mapping[str, Any], caller: Callable[..., Any]) -> Problem | None:
    """The problem that the keywords name, if any are set."""
    return problem(keywords, caller) if _given(keywords, caller).keys() - {"loss_scale"} else None


def problem(keywords: Mapping[str, Any], caller: Callable[..., Any]) -> Problem:
    """The problem that the keywords name."""
    given = _given(keywords, caller)
    sources = [name for name in _SOURCES if name in given]
    if len(sources) != 1:
        raise TypeError(f"name one problem, with {', '.join(_SOURCES[:-1])} or probe")
    result = Problem(sources[0], [_setting(x, "ridge") for x in listed(given.pop("ridge", None))])
    value, memory = given.pop(result.source), given.pop("memory", None)
    result.memory = memory if memory is None else str(memory)
    result.loss_scale = loss_scale(given.pop("loss_scale", None))
    if result.source in _MATRICES:
        _add_matrix(result, value, given)
    elif given:
        raise TypeError(
            f"{min(given)} cannot be used with {result.source}, which is a whole problem; drop it"
        )
    elif result.source == "spectrum":
        result.targets = doubles(as_real(value, "spectrum")).T
        if result.targets.ndim != 2 or len(result.targets) != 2:
            raise ValueError(
                f"a spectrum has two columns, eigenvalue and mass; got {result.targets.T.shape}"
            )
    elif result.source == "power_law":
        if not isinstance(value, Mapping) or set(value) != {"zeta", "nu", "size"}:
            raise TypeError("give all three, as in power_law=dict(zeta=1, nu=1.5, size=1e4)")
        zeta, nu = number(value["zeta"], "zeta"), number(value["nu"], "nu")
        result.power_law = zeta, nu, whole(value["size"], "size")
    elif result.source == "probe":
        result.probe = Path(value).read_text(encoding="utf-8-sig")
    return result


def _add_matrix(result: Problem, matrix: Any, given: dict[str, Any]) -> None:
    if sum(name in given for name in ("target", "rhs", "target_column")) != 1:
        raise TypeError(f"{result.source} needs its target; give target, or rhs, once")
    if "test_target" in given and "test_data" not in given:
        raise TypeError("test_target needs test_data")
    target = given.get("target", given.get("rhs"))
    result.intercept, result.layout.has_rows = "intercept" in given, result.source != "hessian"
    result.like = target if is_tensor(target) else None
    result.precision = text(given.get("precision"), "precision", "single")
    result.kernel = text(given.get("kernel"), "kernel", "rbf")
    result.scale = text(given.get("scale"), "scale", "standard")
    if "outputs" in given:
        result.outputs = whole(given["outputs"], "outputs")
    if "lengthscale" in given:
        result.lengthscale = _setting(given["lengthscale"], "lengthscale")
    if result.source in ("design", "data") and is_frame(matrix):
        matrix, test_data = _add_frames(result, matrix, target, given)
    else:
        _add_targets(result, target, given)
        test_data = given.get("test_data")
    assert result.targets is not None
    if result.source == "data":
        matrix = as_real(matrix, "data")
        result.images, matrix = matrix.ndim > 2, _flattened(matrix)
        test_data = test_data if test_data is None else _flattened(as_real(test_data, "test_data"))
    if is_operator(matrix):
        single = (result.precision or "").lower() == "single"
        result.matrix = callback(matrix, result.source, result.targets, target, single)
    else:
        result.matrix, result.rounding = stored(matrix, result.source)
    if test_data is not None:
        result.test_matrix, _ = stored(test_data, "test_data")


def _add_targets(result: Problem, target: Any, given: dict[str, Any]) -> None:
    """The targets and the weights of a matrix that is no data frame."""
    for name in _FOR_FRAMES:
        if name in given:
            raise TypeError(f"{name} needs design or data as a data frame; give one, or drop it")
    layout, cells = result.layout, as_array(target, "target")
    is_text = cells.dtype.kind in "OU" and any(isinstance(item, str) for item in cells.flat)
    has_classes = given.get("one_hot") or is_text or is_categorical(target)
    classes = _labels(cells, "target") if has_classes else None
    result.targets, layout.targets = _targets(cells, "target", classes)
    if classes is not None:
        firsts = result.targets.argmax(axis=1)
        layout.classes, layout.labels = cells.ravel()[firsts], [classes[row] for row in firsts]
    if "test_target" in given:
        test_target = _in_order(given["test_target"], "test_target", target)
        result.test_targets, _ = _targets(test_target, "test_target", classes)
    if "weights" in given:
        result.weights = doubles(as_real(given["weights"], "weights"))
        if result.weights.ndim != 1:
            raise ValueError(f"weights has the shape {result.weights.shape}; give a vector")


def _add_frames(result: Problem, frame: Any, target: Any, given: dict[str, Any]) -> tuple[Any, Any]:
    """The same for a data frame. Returns the features of the training and the held-out rows."""
    targets, ignored, weights = (
        [key(frame, label, name) for label in listed(given.get(name))] for name in _FOR_FRAMES[:3]
    )
    missing = [str(word) for word in listed(given["missing"])] if "missing" in given else None
    switches = "drop_missing" in given, "one_hot" in given
    chosen = Selection(targets, ignored, next(iter(weights), None), *switches, missing)
    parts = {"target": target, **{x: given.get(x) for x in ("weights", "test_target")}}
    own, weighed, test_target = (x if x is None else as_frame(x, name) for name, x in parts.items())
    train, layout = (
        _native.encode(as_frame(frame, result.source), own, weighed, chosen),
        result.layout,
    )
    result.targets, result.weights, result.notes = train.targets, train.weights, train.notes
    result.lacks_constant, layout.columns = train.lacks_constant, train.columns
    assert train.targets is not None
    if train.columns.classes() is not None:
        labels = frame[listed(given["target_column"])[0]] if target is None else target
        kept = np.delete(as_array(labels, "target").ravel(), train.dropped)
        layout.classes = kept[train.targets.argmax(axis=1)]
    is_vector = len(train.targets) == 1 and (target is None or np.ndim(target) == 1)
    layout.targets = None if is_vector and layout.classes is None else len(train.targets)
    if "test_data" not in given:
        return train.features, None
    test = _native.encode_held_out(
        as_frame(given["test_data"], "test_data"), test_target, train.columns
    )
    result.test_targets, layout.dropped = test.targets, test.dropped
    result.notes += [f"held-out data: {note}" for note in test.notes]
    return train.features, test.features


def _flattened(samples: NDArray[Any]) -> NDArray[Any]:
    return samples.reshape(len(samples), -1) if samples.size and samples.ndim else samples


def _in_order(table: Any, name: str, training: Any) -> Any:
    """A frame of held-out targets in the training order. Anything else goes by place."""
    wanted, names = (list(getattr(frame, "columns", ())) for frame in (training, table))
    is_named = len(names) == len(wanted) > 1 and all(isinstance(x, str) for x in wanted + names)
    if not is_named or names == wanted:
        return table
    return as_array(table, name)[:, _native.match_columns(wanted, names, name)]


def _labels(value: Any, name: str) -> list[float | str]:
    """A column of classes, each as a number or as text. A missing one is NaN."""
    labels = as_array(value, name)
    if labels.size != len(np.atleast_1d(labels)):
        raise ValueError(f"with one_hot, {name} must be one column of classes")
    if labels.dtype.kind in "biufU":
        return list(labels.ravel().tolist())
    return [_label(item) for item in labels.flat]


def _label(item: Any) -> Any:
    if isinstance(item, str | numbers.Real):
        return item
    return np.nan if is_missing(item) else str(item)


def _targets(value: Any, name: str, classes: list[float | str] | None) -> tuple[Array, int | None]:
    """The targets, one to a row, and their number unless they came as a vector."""
    if classes is not None:
        value = _native.one_hot(classes, _labels(value, name), name).T
    array = as_real(value, name)
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(
            f"{name} has the shape {array.shape}; give a vector, or a column for each target"
        )
    return doubles(array).reshape(len(array), -1).T, array.shape[1] if array.ndim == 2 else None
