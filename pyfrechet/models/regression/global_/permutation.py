"""The tests of a global fit in a space without coordinates."""

from functools import cached_property
from typing import NoReturn

import numpy as np

from ....inference.dependence import Independent
from ....inference.distance_tests import permutation_test
from ....inference.tests import TestResult
from ....numerics.arrays import Array
from ....numerics.errors import UndefinedError
from ....numerics.least_squares import LeastSquares
from ....numerics.limits import PERMUTED_UNITS
from ...coefficients import Coefficients
from ...data.model_data import ModelData
from ...hypotheses import Hypothesis


class PermutationTests(Coefficients):
    """Coefficients that have no values, but can be tested from the distances."""

    def __init__(
        self, data: ModelData, fit: LeastSquares, n_resamples: int, seed: int, n_jobs: int | None
    ) -> None:
        super().__init__(data, fit)
        self._resampling = n_resamples, seed, n_jobs

    def _undefined(self, contrast: Array | None = None) -> NoReturn:
        raise self.data.endog.not_flat()

    values = property(_undefined)
    rows = reference = _undefined

    @cached_property
    def _distances(self) -> Array:
        endog = self.data.endog
        if not isinstance(self.data.dependence, Independent):
            raise UndefinedError(
                f"Under the {endog.space.metric} metric, tests permute the units, so they need "
                "independent ones."
            )
        PERMUTED_UNITS.check(len(endog), "Test on a subsample.")
        return endog.space.pairwise(endog.points)

    def _test(self, hypothesis: Hypothesis) -> TestResult:
        hypothesis.check_is_smaller_model()
        nuisance, tested = (self.fit.basis @ rows.T for rows in hypothesis[:2])
        root = np.sqrt(self.fit.weights)
        return permutation_test(self._distances, root, nuisance, tested, *self._resampling)
