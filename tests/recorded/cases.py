"""Every model's deterministic results, through public calls only.

Left out as random: whatever comes of permutations, bootstraps, sign flips or folds. That
includes the density model's simultaneous band between 9 and 59 degrees of freedom, and the
default dimension of a family of raw draws, which splits them at random.
"""

from functools import partial

import numpy as np

import pyfrechet as pf

from .inputs import CURVED, FLAT, LABELS, NEW, TABLE, X, arc, covariates, many_units, sample, warped

COVARIANCES = {
    **{f"HC{k}": {"cov_type": f"HC{k}"} for k in range(4)},
    "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": "site"}},
    "CR1": {"cov_type": "CR1", "cov_kwds": {"groups": "site"}},
    "cosines": {"cov_type": "HAC", "time": "day"},
    "Newey-West": {"cov_type": "HAC", "cov_kwds": {"maxlags": 3}, "time": "day"},
}
OMEGA = np.array([0.2, 0.4, 0.6, 0.8])


def read(results, names):
    return {name: getattr(results, name) for name in names.split()}


def edges(table):
    return table.filter(regex="lower|upper")


def global_fit(space, formula="~ x", covariance="HC3", weights=None):
    model = pf.GlobalFrechet.from_formula(formula, TABLE, endog=sample(space), weights=weights)
    return model.fit(**COVARIANCES[covariance])


def global_in_space(space):
    fit = global_fit(space)
    found = read(fit, "rsquared rsquared_loo fvalue") | {"predict": fit.predict({"x": [0.3, 1.6]})}
    if space in FLAT:
        found |= read(fit, "params bse f_pvalue")
        found["band"] = edges(fit.conf_band("x", simultaneous=True))
        found["prediction"] = fit.get_prediction(NEW).summary_frame(simultaneous=True)
    return found


def global_covariance(covariance, weights):
    fit = global_fit("draws", "~ x + g", covariance, weights)
    return read(fit, "bse pvalues fvalue f_pvalue") | {
        "conf_int": fit.conf_int(0.1),
        "terms": fit.wald_test_terms(),
        "band": edges(fit.conf_band("x", simultaneous=True)),
        "prediction": edges(fit.get_prediction(NEW).summary_frame(0.2, simultaneous=True)),
    }


def global_interactions():
    table, endog = TABLE.set_axis(LABELS)[::-1], sample("quantiles").with_index(LABELS)
    fit, smaller = (
        pf.GlobalFrechet.from_formula(formula, table, endog=endog, weights="w").fit(cov_type="HC3")
        for formula in ("~ x * g + z", "~ x")
    )
    names = "params tvalues resid fittedvalues rsquared rsquared_adj rsquared_loo df_resid"
    return read(fit, names) | {
        "terms": fit.wald_test_terms(),
        "comparison": tuple(fit.compare_f_test(smaller)),
        "influence": fit.get_influence(),
        "cov_params": fit.cov_params(0.5).to_numpy(),
        "settings": fit.conf_band(({"g": "c"}, {"g": "a"}), 0.1, simultaneous=True),
        "contrast": fit.conf_band({"x": 1, "z": -2}, simultaneous=False),
    }


def global_prediction(kind, simultaneous):
    prediction = global_fit("draws", "~ x + z").get_prediction(NEW)
    at = None if kind == "quantile" else [2.5, 3, 4, 5]
    return {"frame": prediction.summary_frame(0.1, simultaneous=simultaneous, kind=kind, x=at)}


def selection(space, weights):
    model = pf.GlobalFrechet.from_formula(
        "~ x + z + g", TABLE, endog=sample(space), weights=weights
    )
    chosen = model.select(taus=[0.5, 2, 10, 50])
    return {"path": chosen.path.to_numpy(), "objective": chosen.objective}


def local(space, columns=("x",), **options):
    fit = pf.LocalFrechet(sample(space), TABLE[list(columns)], **options).fit()
    found = read(fit, "bandwidth distances rsquared rsquared_loo") | {"predict": fit.predict(NEW)}
    if "bandwidth" not in options:
        found["search"] = fit.cross_validation
    if space in FLAT:
        found["band"] = fit.get_prediction(NEW).summary_frame(simultaneous=True)
    return found


def local_kernel(kernel):
    fit = pf.LocalFrechet(sample("draws"), TABLE[["x"]], kernel=kernel, bandwidth=0.35).fit()
    band = fit.get_prediction(NEW).summary_frame(0.1, simultaneous=False)
    return {"weights": fit.weights(NEW), "resid": fit.resid, "band": edges(band)}


def local_pooled():
    fit = pf.LocalFrechet(*many_units()).fit(bandwidth_range=(0.03, 0.15))
    return read(fit, "bandwidth rsquared_loo cross_validation") | {"at": fit.predict([0.2, 0.7])}


def family(space):
    fit = pf.FrechetManifold(sample(space)).fit(2)
    return read(fit, "eigenvalues embedding reconstruction_distances stress") | {
        "shares": fit.explained_variance_ratio,
        "transform": fit.transform(sample(space, seed=3)[:3]),
        "modes": fit.modes(1),
    }


def family_dimensions():
    model = pf.FrechetManifold(sample("densities"))
    fits = model.fit(), model.fit(fve=0.9), model.fit(fve=0.9999)
    by_threshold = pf.FrechetManifold(sample("draws")).fit(threshold=0.1)
    return {
        "dimensions": [fit.n_components for fit in (*fits, by_threshold)],
        "spectrum": fits[0].spectrum[:4],
        "interpolate": fits[0].interpolate(sample("densities")[0], sample("densities")[1]),
    }


def family_by_graph(bandwidth):
    fit = pf.FrechetManifold(arc(), n_neighbors=5, bandwidth=bandwidth).fit(1)
    return read(fit, "eigenvalues embedding fittedvalues stress")


def family_from_distances():
    distances = np.asarray(pf.pairwise_distances(sample("sphere")))
    new = np.asarray(pf.pairwise_distances(sample("sphere", seed=3)[:3], sample("sphere")))
    fit = pf.FrechetManifold.from_distances(distances).fit(2)
    return read(fit, "eigenvalues embedding stress negative_share") | {"new": fit.transform(new)}


def _on_objects(fit, new):
    return read(fit, "params bse pvalues fittedvalues resid rsquared fvalue f_pvalue") | {
        "predict": fit.predict(new, NEW),
        "terms": fit.wald_test_terms()[["statistic", "pvalue"]],
    }


def number_on_objects(model, spaces, covariance):
    table = TABLE.assign(y=X + 0.2 * np.random.default_rng(6).normal(size=len(X)))
    exog = {space: sample(space) for space in spaces}
    fit = model.from_formula("y ~ z + g", table, exog=exog).fit(2, **COVARIANCES[covariance])
    found = _on_objects(fit, {space: sample(space, seed=3)[:2] for space in spaces})
    return found | {"conf_int": fit.conf_int()}


def objects_on_objects(model, response, space, **options):
    fit = model(sample(response, seed=4), sample(space), TABLE[["z"]], **options)
    fit = fit.fit(2, 2, cov_type="HC3")
    found = _on_objects(fit, sample(space, seed=3)[:2])
    if model is pf.WassersteinRegression:
        found["coefficient_function"] = fit.coefficient_function()
    return found


def density(source, n_basis=4, **options):
    g, f = warped(source, 64)
    fit = pf.DensityOnDensity(g, f, n_basis, **options).fit(cov_type="sandwich")
    return read(fit, "n_basis params bse hellinger rsquared") | {
        "transport": fit.transport(OMEGA),
        "w_var": fit.w_var(OMEGA),
        "predict": fit.predict(f[:2]),
        "warp": fit.conf_band("warp", OMEGA, simultaneous=True),
        "w": fit.conf_band("w", OMEGA, simultaneous=False),
    }


def density_with_covariates(source, **covariance):
    g, f = warped(source)
    model = pf.DensityOnDensity.from_formula("~ x", covariates(), endog=g, exog=f, n_basis=3)
    fit, low, high = model.fit(**covariance), {"x": 0.2}, {"x": 0.9}
    return read(fit, "params bse fisher_rao") | {
        "cov_params": fit.cov_params().to_numpy(),
        "w_var": fit.w_var(OMEGA, at=low),
        "predict": fit.predict(f[:2], at=high),
        "gap": fit.conf_band("warp", OMEGA, simultaneous=False, at=high, against=low),
    }


def density_penalised(source, penalty):
    fit = pf.DensityOnDensity(*warped(source), 4).fit(penalty, cov_type="sandwich")
    return read(fit, "params rsquared") | {"warp": fit.warp(OMEGA)}


def transport(source):
    g, f = warped(source)
    fit = pf.TransportRegression(g, f).fit()
    found = read(fit, "fittedvalues resid wasserstein rsquared")
    return found | {"map": fit.transport(OMEGA), "predict": fit.predict(g[:2])}


def homogeneity(space):
    groups = pf.anova(sample(space), TABLE["g"].to_numpy(), method="asymptotic")
    change = pf.change_point(sample(space), X)
    names = "statistic mean_statistic variance_statistic rsquared pvalue means"
    return {
        "anova": read(groups, names) | {"table": groups.table.to_numpy()},
        "change": read(change, "statistic location n_before scan means"),
    }


def over_time(space):
    objects, times = sample(space), np.array([0, 1, 2, 4, 5, 7.0])
    panel = {"unit": np.repeat(list("abcdefgh"), 6), "time": np.tile(times, 8)}
    variances = pf.variance_trajectories(objects, **panel)
    plain, smooth = (pf.metric_covariance(objects, **panel, smooth=x) for x in (False, True))
    return read(variances, "trajectories variance means") | {
        "scores": variances.scores.to_numpy()[:, :2],
        "covariance": plain.covariance,
        "eigenvalues": np.asarray(plain.eigenvalues)[:2],
        "eigenfunctions": plain.eigenfunctions.to_numpy()[:, :2],
        "smoothed": smooth.covariance,
        "integral": pf.frechet_integral(objects[:6], 1 + times, time=times),
        "weighted mean": pf.frechet_mean(objects, TABLE["w"].to_numpy()),
        "weighted variance": pf.frechet_variance(objects, TABLE["w"].to_numpy()),
    }


def _cases():
    manifold, wasserstein = pf.ManifoldRegression, pf.WassersteinRegression
    for space in FLAT | CURVED:
        yield f"global, {space}", partial(global_in_space, space)
    for name in COVARIANCES:
        yield f"global, {name}", partial(global_covariance, name, None)
    for name in "HC3", "cluster", "cosines":
        yield f"global, {name}, weighted", partial(global_covariance, name, "w")
    yield "global, interactions", global_interactions
    for kind in "quantile", "cdf", "density":
        yield f"global, simultaneous {kind}", partial(global_prediction, kind, True)
        yield f"global, pointwise {kind}", partial(global_prediction, kind, False)
    yield "selection, draws", partial(selection, "draws", None)
    yield "selection, weighted matrices", partial(selection, "frobenius", "w")

    for space in "draws, few at low x", "log-cholesky", "laplacian", "events", *CURVED:
        yield f"local, {space}", partial(local, space, bandwidth=0.2)
    for space in "draws", "frobenius", "sphere":
        yield f"local, chosen bandwidth, {space}", partial(local, space)
    yield "local, two predictors", partial(local, "quantiles", ("x", "z"), bandwidth=[0.3, 1])
    yield "local, two chosen bandwidths", partial(local, "quantiles", ("x", "z"))
    for kernel in "gaussian", "epanechnikov", "quartic", "rectangular", "gausvar":
        yield f"local, {kernel}", partial(local_kernel, kernel)
    yield "local, pooled search", local_pooled

    for space in "draws", "densities", "power", "adjacency", "events", *CURVED:
        yield f"family, {space}", partial(family, space)
    yield "family, dimensions", family_dimensions
    yield "family, graph", partial(family_by_graph, 0.4)
    yield "family, graph, chosen bandwidth", partial(family_by_graph, None)
    yield "family, distances", family_from_distances

    for name in "HC3", "cluster", "cosines":
        yield f"manifold, {name}", partial(number_on_objects, manifold, ["draws", "sphere"], name)
    for pair in ("draws", "frobenius"), ("sphere", "densities"), ("laplacian", "fisher-rao"):
        yield "manifold, {} on {}".format(*pair), partial(objects_on_objects, manifold, *pair)
    yield "wasserstein, number", partial(number_on_objects, wasserstein, ["histograms"], "HC1")
    for way in "nearest", "boundary":
        case = partial(objects_on_objects, wasserstein, "draws with an atom", "draws")
        yield f"wasserstein, {way}", partial(case, projection=way)

    clustered = COVARIANCES["cluster"]
    for source in "densities", "shares", "draws":
        yield f"density, {source}", partial(density, source)
        yield f"transport, {source}", partial(transport, source)
    yield "density, chosen basis", partial(density, "densities", None)
    yield "density, shares as draws", partial(density, "shares", estimator="draws")
    yield "density, asinh scale", partial(density, "draws", scale="asinh")
    for source in "densities", "draws":
        case = partial(density_with_covariates, source)
        yield f"density, covariates, {source}", partial(case, cov_type="sandwich")
        yield f"density, clusters, {source}", partial(case, **clustered)
        yield f"density, shrink, {source}", partial(density_penalised, source, "shrink")
    yield "density, penalty", partial(density_penalised, "densities", 0.001)

    for space in "draws", "log-cholesky", "sphere", "own":
        yield f"homogeneity, {space}", partial(homogeneity, space)
        yield f"over time, {space}", partial(over_time, space)


CASES = dict(_cases())
