"""Rebuild the shared fixtures: python -m r_reference.make_fixtures. Then record R again."""

import json

import numpy as np
from scipy import special

from pyfrechet import datasets

from .harness import FIXTURES, plain


def synthetic():
    rng, n = np.random.default_rng(2024), 24
    x = np.column_stack([(np.arange(n) + rng.uniform(0, 1, n)) / n, rng.uniform(0, 1, n)])
    x = x[rng.permutation(n)]
    levels = np.linspace(0, 1, 21)
    centre = x[:, :1] - x[:, 1:] / 2 + rng.normal(0, 0.2, (n, 1))
    spread = 0.5 + x[:, :1] / 2 + rng.uniform(0, 0.3, (n, 1))
    factors = rng.normal(0, 0.5, (n, 3, 6)) + x[:, :1, None] * np.array([[1.0], [-0.5], [0.3]])
    angles = np.column_stack([2 * x[:, 0], x[:, 1] - 0.5]) + rng.normal(0, 0.2, (n, 2))
    edges = np.triu(
        rng.uniform(size=(n, 5, 5)) < 0.3 + 0.3 * (np.arange(n) >= 14)[:, None, None], 1
    )
    times = np.linspace(0, 1, 12)
    paths = rng.normal(size=(8, 1)) * np.sin(3 * times) + rng.normal(0, 0.5, (8, 1)) * times
    return {
        "x": x,
        "quantiles": centre + spread * special.ndtri(0.02 + 0.96 * levels),
        "narrowing": 0.5 + (levels - 0.5) * (1 - 0.8 * x[:, :1] * (1 + np.cos(9 * levels) / 30)),
        "draws": [rng.normal(m, s, 30 + k) for k, (m, s) in enumerate(zip(centre, spread))],
        "covariances": factors @ factors.mT / 3 + 1.5 * np.eye(3),
        "vectors": rng.normal(size=(n, 3)) * (1 + x[:, :1]) + x[:, :1],
        "longitude_latitude": angles,
        "adjacency": 1.0 * (edges | edges.mT),
        "events": [np.sort(rng.beta(2 + 2 * t, 3, rng.poisson(12 + 12 * t))) for t in x[:, 0]],
        "paths": paths + rng.normal(0, 0.05, paths.shape),
    }


def real():
    days = datasets.load_flight_days().set_index("date").iloc[5::15]
    delays = datasets.load_flights().dropna().groupby("date")["arr_delay"]
    hours = datasets.load_bikes().pivot_table("casual", "date", "hour", fill_value=0).iloc[7::15]
    names = datasets.load_baby_names().pivot_table("count", "name", "year", fill_value=0)[::20]
    weather = datasets.load_weather_covariances().sort_values(["week", "row", "col"])
    weather = weather[weather["week"] <= 17]["cov"].to_numpy().reshape(-1, 4, 4)
    routes = datasets.load_route_networks()
    routes = routes[routes["dest"].isin(["ATL", "BOS", "LAX"]) & (routes["week"] % 2 == 0)]
    flown = routes.pivot_table("flights", "week", ["origin", "dest"], fill_value=0, dropna=False)
    adjacency = np.zeros((len(flown), 6, 6))
    adjacency[:, :3, 3:] = flown.to_numpy().reshape(-1, 3, 3)
    storm = datasets.load_storms().query("storm == 'Irma-2017'").drop_duplicates("hours")[::2]
    return {
        "day_weather": days[["wind", "visibility", "temperature"]].to_numpy(),
        "day_season": days["season"].tolist(),
        "delays": [delays.get_group(day).to_numpy()[::5] for day in days.index],
        "riders": hours.to_numpy(),
        "rider_temperature": datasets.load_bike_days()["temperature"].to_numpy()[7::15],
        "births": names.to_numpy(),
        "weather_covariances": weather,
        "routes": adjacency + adjacency.mT,
        "storm_hours": storm["hours"].to_numpy(),
        "storm_longitude_latitude": storm[["lon", "lat"]].to_numpy(),
    }


def six_digits(number):
    return float(f"{number:.6g}")


if __name__ == "__main__":
    for make in synthetic, real:
        lines = (
            f"{json.dumps(key)}: {json.dumps(plain(value, six_digits), separators=(',', ':'))}"
            for key, value in make().items()
        )
        (FIXTURES / f"{make.__name__}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
