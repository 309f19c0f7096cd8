"""Statistics for random objects: distributions, covariance matrices, networks and directions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name loads on first use, so that importing the package costs nothing.
_MODULES = {
    "Space": "spaces.base",
    "FlatSpace": "spaces.base",
    "Objects": "objects.sample",
    "Distributions": "objects.distributions",
    "Covariances": "objects.matrices",
    "Correlations": "objects.matrices",
    "Networks": "objects.networks",
    "Directions": "objects.directions",
    "PointProcesses": "objects.point_processes",
    "frechet_mean": "models.descriptive",
    "frechet_variance": "models.descriptive",
    "pairwise_distances": "models.descriptive",
    "GlobalFrechet": "models.global_regression.model",
    "LocalFrechet": "models.local_regression.model",
    "FrechetManifold": "models.manifold.model",
    "ManifoldRegression": "models.manifold.regression",
    "WassersteinRegression": "models.manifold.wasserstein_regression",
    "DensityOnDensity": "models.density_on_density.model",
    "Warp": "models.density_on_density.warp",
    "TransportRegression": "models.transport_regression",
    "anova": "models.anova",
    "change_point": "models.change_point",
    "frechet_integral": "models.time_varying",
    "variance_trajectories": "models.time_varying",
    "metric_covariance": "models.time_varying",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name in ("datasets", "r", "sklearn"):
        return import_module(f".{name}", __name__)
    if name not in _MODULES:
        raise AttributeError(f"module 'pyfrechet' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "datasets", "r", "sklearn"]
