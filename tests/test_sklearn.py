import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pyfrechet as pf
from pyfrechet import sklearn as adapters

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(1, 3, (60, 2)), columns=["mean", "sd"])
LEVELS = (np.arange(30) + 0.5) / 30
NORMALS = pf.Distributions.from_quantiles(
    stats.norm.ppf(LEVELS, X[["mean"]], X[["sd"]]), LEVELS, index=[f"u{k}" for k in range(60)]
)
FOLDS = KFold(3, shuffle=True, random_state=0)


def test_scores_equal_scikit_learns_for_point_masses():
    y = X["mean"].to_numpy() + np.random.default_rng(1).normal(size=60)
    masses = pf.Distributions.from_samples(y[:, None], index=NORMALS.index)
    pipeline = make_pipeline(StandardScaler(), adapters.GlobalFrechetRegressor())
    wanted = cross_val_score(LinearRegression(), X, y, cv=FOLDS)
    assert_allclose(cross_val_score(pipeline, X, masses, cv=FOLDS), wanted)


def test_held_out_predictions_of_a_linear_family_are_exact():
    assert_allclose(
        cross_val_predict(adapters.GlobalFrechetRegressor(), X, NORMALS, cv=FOLDS),
        NORMALS,
        atol=1e-12,
    )


def test_a_search_finds_the_dimension():
    pipeline = make_pipeline(adapters.ManifoldTransformer(), LinearRegression())
    search = GridSearchCV(pipeline, {"manifoldtransformer__n_components": [1, 2]}, cv=FOLDS)
    assert search.fit(NORMALS, X.sum(axis=1) + X["sd"]).best_score_ == pytest.approx(1)
    transformer = search.best_estimator_[0]
    assert len(transformer.get_feature_names_out()) == 2
    assert_allclose(
        transformer.inverse_transform(transformer.transform(NORMALS)), NORMALS, atol=1e-10
    )


def test_a_search_finds_the_bandwidth_for_matrices():
    matrices = pf.Covariances((2 + np.sin(4 * X["mean"].to_numpy()))[:, None, None] * np.eye(2))
    search = GridSearchCV(adapters.LocalFrechetRegressor(), {"bandwidth": [0.1, 5]}, cv=FOLDS)
    assert search.fit(X[["mean"]], matrices).best_params_ == {"bandwidth": 0.1}
    assert search.best_score_ > 0.95


@pytest.mark.parametrize("y", [X["sd"], NORMALS])
def test_objects_as_predictors(y):
    assert_allclose(cross_val_score(adapters.ManifoldRegressor(), NORMALS, y, cv=FOLDS), 1)


def test_density_on_density():
    grid, a = np.linspace(0, 1, 101), 2 * X[["mean"]].to_numpy()
    f = pf.Distributions.from_densities(stats.beta.pdf(grid, a, 4), grid)
    g = pf.Distributions.from_densities(
        stats.beta.pdf((grid + grid**2) / 2, a, 4) * (0.5 + grid), grid
    )
    assert cross_val_score(adapters.DensityOnDensityRegressor(), f, g, cv=FOLDS).min() > 0.999
