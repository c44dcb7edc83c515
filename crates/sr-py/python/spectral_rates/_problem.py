"""The keywords that name a problem."""

import difflib
import numbers
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Array, as_array, as_real, doubles, is_tensor, listed, number, text, whole
from ._operators import Tagged, callback, is_operator, stored


class ProblemArguments(TypedDict, total=False):
    """The keywords that name a problem. Give exactly one of the first eight.

    A matrix is an array, a tensor, a SciPy sparse array, a `LinearOperator`, or a function of a
    vector; as a design, it is a pair of functions `(matvec, rmatvec)`. A function gets tensors if
    the target is one, on its device and of its type (for integers, PyTorch's default), and NumPy
    arrays otherwise.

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
        one_hot: The target holds classes: fit a 0/1 column for each, in sorted order.
        test_data: Held-out rows. For `gram`, their kernel with the training samples. For `design`
            and `data`, the columns of two data frames are matched by name.
        test_target: Their targets.
        ridge: Added to the diagonal, or times |w|^2 / 2 to a least-squares loss. `analyze` takes a
            list.
        loss_scale: Learning rates and losses are those of this multiple of the loss, or of the mean
            squared error.
        outputs: Each sample owns this many consecutive rows, which a batch takes together.
        kernel: For `data`. The default is `ntk` for images, and otherwise `rbf`.
        lengthscale: For `data`, after scaling. The default is the median distance.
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
    one_hot: bool
    test_data: Any
    test_target: ArrayLike
    ridge: ArrayLike
    loss_scale: float | Literal["mse"]
    outputs: int
    kernel: Literal["ntk", "rbf", "laplace", "matern32", "matern52", "linear"]
    lengthscale: float
    scale: Literal["standard", "rms", "none"]
    precision: Literal["single", "double"]
    memory: str | float


_MATRICES = ("design", "gram", "hessian", "data")
_SOURCES = (*_MATRICES, "spectrum", "power_law", "demo", "probe")
_SWITCHES = {"demo", "one_hot"}


@dataclass
class Problem:
    """A problem as the native module takes it, and what is needed to shape its results."""

    source: str
    ridges: list[float] = field(default_factory=list)
    loss_scale: str | None = None
    outputs: int | None = None
    matrix: Tagged | None = None
    targets: Array | None = None
    test_matrix: Tagged | None = None
    test_targets: Array | None = None
    preconditioner: Tagged | None = None
    single: bool = False
    """Whether the matrix came in single precision."""
    precision: str | None = None
    images: bool = False
    kernel: str | None = None
    lengthscale: float | None = None
    scale: str | None = None
    power_law: tuple[float, float, int] | None = None
    probe: str | None = None
    memory: str | None = None
    columns: int | None = None
    """The number of targets, unless the target is a vector."""
    classes: NDArray[Any] | None = None
    like: Any = None
    """The target, if it is a tensor, since functions then get tensors like it."""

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
    result = Problem(sources[0], [number(x, "ridge") for x in listed(given.pop("ridge", None))])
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
    if ("target" in given) == ("rhs" in given):
        raise TypeError(f"{result.source} needs its target; give target, or rhs, once")
    if "test_target" in given and "test_data" not in given:
        raise TypeError("test_target needs test_data")
    target = given.get("target", given.get("rhs"))
    result.precision = text(given.get("precision"), "precision", "single")
    result.kernel = text(given.get("kernel"), "kernel", "rbf")
    result.scale = text(given.get("scale"), "scale", "standard")
    if "outputs" in given:
        result.outputs = whole(given["outputs"], "outputs")
    if "lengthscale" in given:
        result.lengthscale = number(given["lengthscale"], "lengthscale")
    classes = _labels(target, "target") if given.get("one_hot") else None
    result.targets, result.columns = _targets(target, "target", classes)
    if classes is not None:
        result.classes = as_array(target, "target").ravel()[result.targets.argmax(axis=1)]
    if "test_target" in given:
        test_target = _in_order(given["test_target"], "test_target", target)
        result.test_targets, _ = _targets(test_target, "test_target", classes)

    result.like = target if is_tensor(target) else None
    test_data = given.get("test_data")
    if result.source in ("design", "data"):
        test_data = _in_order(test_data, "test_data", matrix)
    if result.source == "data":
        matrix = as_real(matrix, "data")
        result.images, matrix = matrix.ndim > 2, _flattened(matrix)
        test_data = test_data if test_data is None else _flattened(as_real(test_data, "test_data"))
    if is_operator(matrix):
        single = (result.precision or "").lower() == "single"
        result.matrix = callback(matrix, result.source, result.targets, target, single)
    else:
        result.matrix, result.single = stored(matrix, result.source)
    if test_data is not None:
        result.test_matrix, _ = stored(test_data, "test_data")


def _flattened(samples: NDArray[Any]) -> NDArray[Any]:
    return samples.reshape(len(samples), -1) if samples.size and samples.ndim else samples


def _in_order(table: Any, name: str, training: Any) -> Any:
    """A held-out data frame with its columns in the training order. Anything else goes by place."""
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
    # A missing date is not equal to itself, and pandas' NA does not say.
    is_present = item is not None and ((equal := item == item) is True or equal is np.True_)
    return str(item) if is_present else np.nan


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
