import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal

import pyfrechet as pf


def cluster(tmp_path, **options):
    return LocalCluster(
        threads_per_worker=1,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path,
        **options,
    )


@pytest.mark.parametrize("options", [{}, {"count": "k"}, {"weight": "k"}, {"bin_width": 1}])
@pytest.mark.parametrize("unit", ["a", ["a", "b"]])
def test_partitions_give_the_answer_in_memory(unit, options):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 6, (400, 4)), columns=[*"abxk"]).astype({"a": str})
    table["x"] = table["x"].mask((table["a"] == "2") | (table.index < 9))
    whole, parts = (
        pf.Distributions.from_long(data, unit, "x", missing="drop", **options)
        for data in (table, dd.from_pandas(table, 7))
    )
    assert_array_equal(parts, whole)
    assert_array_equal(parts.n_draws, whole.n_draws)
    assert parts.index.equals(whole.index)
    assert (parts.support, parts.notes, parts.name) == (whole.support, whole.notes, whole.name)
    with pytest.raises(ValueError, match="No draws in column 'x'"):
        pf.Distributions.from_long(dd.from_pandas(table, 7), unit, "x", **options)


def test_a_table_larger_than_the_workers_memory(tmp_path):
    files, rows, units, limit = 30, 2_000_000, 500, 940e6
    rng = np.random.default_rng(0)
    for file in range(files):
        unit = rng.integers(units, size=rows)
        part = pd.DataFrame({"unit": unit, "x": unit + rng.standard_normal(rows)})
        part.to_parquet(tmp_path / f"{file}.parquet", compression=None)
    assert files * part.memory_usage().sum() > limit
    pattern = [str(path) for path in tmp_path.glob("*.parquet")]
    with (
        # A worker that outgrows its limit is then killed, where a pause would hang the test.
        dask.config.set({"distributed.worker.memory.pause": False}),
        cluster(tmp_path, n_workers=1, memory_limit=limit) as workers,
        Client(workers),
    ):
        found = pf.Distributions.from_long(dd.read_parquet(pattern), "unit", "x")
    whole = pf.Distributions.from_long(pd.read_parquet(pattern), "unit", "x")
    assert_array_equal(found, whole)
    assert_array_equal(found.n_draws, whole.n_draws)


def test_resampling_runs_on_joblibs_dask_back_end(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3))
    model = pf.GlobalFrechet(pf.Distributions.from_samples(rng.normal(x[:, :1], 1, (40, 20))), x)
    with cluster(tmp_path, n_workers=2, processes=False) as workers, Client(workers):
        with parallel_config("dask"):
            found = model.select(n_jobs=2).cross_validation
        assert_allclose(found, model.select(n_jobs=1).cross_validation)
