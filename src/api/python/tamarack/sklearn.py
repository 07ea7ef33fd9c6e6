"""Tamarack as a scikit-learn estimator."""

from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from tamarack._columns import is_from
from tamarack._fitting import fit
from tamarack._library import core
from tamarack._messages import UsageError
from tamarack._options import FIT_HELP, lists_options, split_options
from tamarack._schema import FitOptions
from tamarack._tables import Columns, feed_of

__all__ = ["AdditiveRegressor"]

_WEIGHTS = "sample_weight"


class AdditiveRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """One additive model for each group, in a pipeline or in cross-validation.

    The formula names the columns of a frame, or x0, x1 and so on for an array. Its target stands for `y`, and may be
    left out, as in "s(x0) + l(x1)". Every option of `tamarack.fit` is a parameter. After `fit`, `model_` is the Model.
    """

    @lists_options(FIT_HELP)
    def __init__(self, formula: str, **options: Unpack[FitOptions]) -> None:
        """An option that is None has its default."""
        if unknown := {name: None for name in options if name not in FIT_HELP}:
            split_options("AdditiveRegressor", unknown, FIT_HELP)
        self.formula = formula
        for name in FIT_HELP:
            setattr(self, name, options.get(name))

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return sorted(["formula", *FIT_HELP])

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        stated = "".join(f", {name}={own!r}" for name in FIT_HELP if (own := getattr(self, name)) is not None)
        return f"{type(self).__name__}({self.formula!r}{stated})"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        table = self._table(X, reset=True)
        formula = self.formula if "~" in self.formula else f"y ~ {self.formula}"
        target = core.target_of(formula)
        if target in table and "~" not in self.formula:
            raise UsageError("X has a column named 'y', so the formula must give the target another name")
        table[target] = y if is_from(y, "pandas", "Series") else column_or_1d(y, warn=True)
        options = {name: getattr(self, name) for name in FIT_HELP}
        if sample_weight is not None:
            if options["weights"] or _WEIGHTS in table:
                raise UsageError(f"give either {_WEIGHTS} or a column of weights")
            table[_WEIGHTS] = np.full(len(y), sample_weight) if np.isscalar(sample_weight) else sample_weight
            options["weights"] = _WEIGHTS
        self.model_ = fit(table, formula, **options)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self, "model_")
        return np.asarray(self.model_.predict(self._table(X, reset=False))["prediction"])

    def _table(self, X: Any, reset: bool) -> dict[str, Any]:
        """Frames keep their own types, which scikit-learn's checks would make floats."""
        if hasattr(X, "columns") and isinstance(feed := feed_of(X, {}), Columns):
            validate_data(self, X, reset=reset, skip_check_array=True)
            table = {name: feed.get(label) for name, label in feed.labels.items()}
            return {f"x{label}": table[name] for name, label in feed.labels.items() if isinstance(label, int)} | table
        array = check_array(X, dtype=None, ensure_all_finite=False)
        validate_data(self, array, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(array.shape[1])])
        return dict(zip(names, array.T, strict=True))
