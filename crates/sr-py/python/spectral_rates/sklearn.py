"""Kernel ridge regression and classification as scikit-learn estimators, with no grid search.

>>> from sklearn.datasets import load_diabetes
>>> from spectral_rates.sklearn import KernelRegressor
>>> x, y = load_diabetes(return_X_y=True)
>>> KernelRegressor().fit(x[:300], y[:300]).score(x[300:], y[300:]) > 0.45
True
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "spectral_rates.sklearn needs scikit-learn 1.6 or later; install it"
    ) from error

from ._arrays import Array
from ._commands import solve
from ._tables import is_frame

__all__ = ["KernelClassifier", "KernelRegressor"]


class _KernelEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        kernel: str = "rbf",
        *,
        ridge: float | str = "auto",
        lengthscale: float | str = "auto",
        scale: str = "standard",
    ) -> None:
        self.kernel = kernel
        self.ridge = ridge
        self.lengthscale = lengthscale
        self.scale = scale

    def _validated(self, x: Any, y: Any, **checks: bool) -> tuple[Any, NDArray[Any]]:
        """A data frame stays one, so that it may hold text."""
        if not is_frame(x):
            x, y = validate_data(self, x, y, dtype=np.float64, **checks)
            return x, y
        y = validate_data(self, y=y, **checks)
        return validate_data(self, x, skip_check_array=True), y

    def _solve(self, x: Any, target: Array, weights: ArrayLike | None) -> None:
        is_unused = self.kernel in ("ntk", "linear") and self.lengthscale == "auto"
        options: dict[str, Any] = {**self.get_params(), "weights": weights}
        if is_unused:
            del options["lengthscale"]
        run = solve(data=x, target=target, **options)
        if not run.done:
            warnings.warn(f"the fit did not converge: {run.message}", ConvergenceWarning, 3)
        self.model_, self.dual_coef_ = run.model, run.solution
        self.ridge_, self.lengthscale_ = run.ridge, run.lengthscale

    def _scores(self, x: Any) -> Array:
        check_is_fitted(self)
        if not (is_frame(x) and hasattr(self, "feature_names_in_")):
            x = validate_data(self, x, dtype=np.float64, reset=False)
        assert self.model_ is not None
        return self.model_.predict(x)


class KernelRegressor(RegressorMixin, _KernelEstimator):  # type: ignore[misc]
    """Kernel ridge regression, which chooses its ridge and lengthscale by marginal likelihood.

    A data frame may have columns of text, and its columns are matched by name.

    Args:
        kernel: `rbf`, `laplace`, `matern32`, `matern52`, `ntk` or `linear`.
        ridge: What is added to the kernel's diagonal, as `alpha` is in `KernelRidge`, or `"auto"`.
        lengthscale: After scaling, or `"auto"`. For RBF, `gamma` is 1 / (2 lengthscale^2).
        scale: `standard` standardises each column and centres the target. Or `rms`, or `none`.

    Attributes:
        ridge_: The ridge that was used.
        lengthscale_: The lengthscale that was used, if the kernel has one.
        dual_coef_: The coefficient of each training sample.
        model_: The `Model`, which can be saved for `sr predict`.
    """

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> "KernelRegressor":
        """Fits one target, or a column for each of several."""
        x, y = self._validated(X, y, multi_output=True, y_numeric=True)
        self._solve(x, y, sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        """The predictions, shaped as the target was."""
        return self._scores(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class KernelClassifier(ClassifierMixin, _KernelEstimator):  # type: ignore[misc]
    """`KernelRegressor` on a 0/1 column for each class. The largest prediction wins.

    It has the same arguments and attributes, and `classes_`.
    """

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> "KernelClassifier":
        """Fits labels of any kind."""
        x, y = self._validated(X, y)
        check_classification_targets(y)
        self.classes_, places = np.unique(y, return_inverse=True)
        marks = places[:, None] == np.arange(len(self.classes_))
        self._solve(x, marks.astype(np.float64), sample_weight)
        return self

    def decision_function(self, X: Any) -> Array:
        """A score for each class. For two classes it is the second's lead over the first."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score."""
        winners = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])
