"""Adapters for scikit-learn's pipelines and model selection. They match units by position.

Examples
--------
>>> import numpy as np, pyfrechet as pf
>>> from sklearn.model_selection import cross_val_score
>>> x = np.random.default_rng(0).uniform(size=(30, 1))
>>> uniforms = pf.Distributions.from_quantiles(np.hstack([x, 1 + 2 * x]), [0, 1])
>>> cross_val_score(GlobalFrechetRegressor(), x, uniforms, cv=3).round(6)
array([1., 1., 1.])
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .models.embedding.model import FrechetManifold
from .models.explore.descriptive import frechet_variance
from .models.on_objects.density_on_density.model import DensityOnDensity
from .models.on_objects.manifold import ManifoldRegression
from .models.regression.global_.model import GlobalFrechet
from .models.regression.local.model import LocalFrechet
from .numerics.arrays import Array, Seed
from .objects.matching import check_length
from .objects.sample import Sample, require_sample

__all__ = [
    "DensityOnDensityRegressor",
    "GlobalFrechetRegressor",
    "LocalFrechetRegressor",
    "ManifoldRegressor",
    "ManifoldTransformer",
]


def _positional(objects: Any, what: str) -> Any:
    return require_sample(objects, what).with_index(None)


class _Regressor(RegressorMixin, BaseEstimator):
    """``results_`` is the fitted model, with its summary and its inference."""

    results_: Any

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.results_.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², with squared distances in the objects' own metric."""
        if not isinstance(y, Sample):
            return float(super().score(X, y, sample_weight))
        observed, predicted = y.with_index(None).common(self.predict(X))
        check_length(observed, len(predicted), "X")
        if (variance := frechet_variance(observed, sample_weight)) == 0:
            raise ValueError("R² needs at least two different objects to score.")
        errors = observed.squared_distances(predicted.points)
        return float(1 - np.average(errors, weights=sample_weight) / variance)


class GlobalFrechetRegressor(_Regressor):
    """:class:`GlobalFrechet` of objects ``y`` on numbers ``X``."""

    def fit(self, X: Any, y: Sample, sample_weight: Any = None) -> Self:
        self.results_ = GlobalFrechet(_positional(y, "y"), X, weights=sample_weight).fit()
        return self


class LocalFrechetRegressor(_Regressor):
    """:class:`LocalFrechet` of objects ``y`` on numbers ``X``."""

    def __init__(self, *, kernel: str = "gaussian", bandwidth: Any = None) -> None:
        self.kernel, self.bandwidth = kernel, bandwidth

    def fit(self, X: Any, y: Sample) -> Self:
        self.results_ = LocalFrechet(_positional(y, "y"), X, **self.get_params()).fit()
        return self


class ManifoldRegressor(_Regressor):
    """:class:`ManifoldRegression` of numbers or objects ``y`` on objects ``X``."""

    def __init__(self, *, n_components: int | None = None, rng: Seed = 0) -> None:
        self.n_components, self.rng = n_components, rng

    def fit(self, X: Sample, y: Any) -> Self:
        endog = y.with_index(None) if isinstance(y, Sample) else np.asarray(y)
        self.results_ = ManifoldRegression(endog, _positional(X, "X")).fit(**self.get_params())
        return self


class DensityOnDensityRegressor(_Regressor):
    """:class:`DensityOnDensity` of distributions ``y`` on distributions ``X``."""

    def __init__(self, *, n_basis: int | None = None, penalty: float | str = "shrink") -> None:
        self.n_basis, self.penalty = n_basis, penalty

    def fit(self, X: Sample, y: Sample) -> Self:
        model = DensityOnDensity(_positional(y, "y"), _positional(X, "X"), n_basis=self.n_basis)
        self.results_ = model.fit(penalty=self.penalty)
        return self


class ManifoldTransformer(TransformerMixin, BaseEstimator):
    """:class:`FrechetManifold`: objects to a few numbers, and back."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        fve: float | None = None,
        n_neighbors: int | None = None,
        rng: Seed = 0,
    ) -> None:
        self.n_components, self.fve, self.n_neighbors, self.rng = (
            n_components,
            fve,
            n_neighbors,
            rng,
        )

    def fit(self, X: Sample, y: Any = None) -> Self:
        model = FrechetManifold(X, n_neighbors=self.n_neighbors)
        self.results_ = model.fit(self.n_components, fve=self.fve, rng=self.rng)
        return self

    def transform(self, X: Sample) -> Array:
        check_is_fitted(self)
        return np.array(self.results_.transform(X))

    def inverse_transform(self, X: Any) -> Sample:
        check_is_fitted(self)
        return self.results_.inverse_transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.asarray(self.results_.embedding.columns, object)
