"""Regression on objects, through the parameters that manifold learning gives them."""

from collections.abc import Mapping

from ...inference.resampling import fixed_seed
from ...numerics.arrays import Seed
from ...numerics.checks import first_few
from ...objects.numbers import Numbers
from ...objects.tables import PerUnit
from ..base import FormulaModel
from ..data.binding import Covariates, ObjectPredictors, Response, named_objects
from ..data.covariance import CovKeywords, CovType
from ..data.model_data import ModelData
from .manifold_results import Embeddings, ManifoldRegressionResults, embed


class ManifoldRegression(FormulaModel):
    """A linear model with objects as predictors (Gajardo and Müller, section 5).

    Each sample of objects is replaced by its embedding. A numeric response is regressed on
    the embeddings and covariates. For a response that is an object, its own embedding is,
    and global Fréchet regression on the fitted embedding gives objects back.

    Parameters
    ----------
    endog : numbers or Sample
        A Series is matched to labelled objects by label.
    exog : Sample, or a dict or list of them
        Of any spaces. Each is one term of the model.
    covariates : DataFrame or array, optional
        Ordinary numeric covariates. For factors see :meth:`from_formula`.
    weights, missing
        As in :class:`GlobalFrechet`. The weights count in the embeddings too.

    Examples
    --------
    A number that is the width of a uniform distribution:

    >>> import pyfrechet as pf
    >>> uniform = lambda ends: pf.Distributions.from_quantiles(ends, [0, 1])
    >>> known = uniform([[0, 1], [1, 3], [2, 3], [0, 4], [3, 5]])
    >>> fit = pf.ManifoldRegression([1, 2, 1, 4, 2], known).fit()
    >>> fit.predict(uniform([[1, 4]])).round(6).tolist()
    [3.0]
    """

    def __init__(
        self,
        endog: Response,
        exog: ObjectPredictors,
        covariates: Covariates = None,
        *,
        weights: PerUnit | None = None,
        missing: str = "raise",
    ) -> None:
        self.data = ModelData.bind(endog, covariates, named_objects(exog), weights, missing)

    def fit(
        self,
        n_components: int | Mapping[str, int] | None = None,
        response_components: int | None = None,
        *,
        fve: float | None = None,
        cov_type: CovType = "auto",
        cov_kwds: CovKeywords = None,
        time: PerUnit | None = None,
        rng: Seed = 0,
    ) -> ManifoldRegressionResults:
        """Learn the embeddings, and regress.

        Parameters
        ----------
        n_components : int or dict, optional
            The dimension of every predictor, or of those named.
        response_components : int, optional
            The dimension of a response that is an object.
        fve : float, optional
            The fraction of variance that chooses the other dimensions. By default
            :meth:`FrechetManifold.fit` chooses them, without looking at the regression.
        cov_type, cov_kwds, time
            As in :meth:`GlobalFrechet.fit`.
        rng : int or Generator
            Seeds the choice of dimension and the cross-validation.
        """
        names = self.data.objects
        sizes = (
            n_components
            if isinstance(n_components, Mapping)
            else dict.fromkeys(names, n_components)
        )
        if unknown := [name for name in sizes if name not in names]:
            raise ValueError(f"No predictor {first_few(unknown)}; there are {first_few(names)}.")
        if isinstance(self.endog, Numbers) and response_components is not None:
            raise ValueError("response_components is for a response that is an object.")
        data, seed = self.data.with_dependence(cov_type, cov_kwds, time), fixed_seed(rng)
        return self._results(data, seed, embed(data, sizes, response_components, fve, seed))

    def _results(
        self, data: ModelData, seed: int, embeddings: Embeddings
    ) -> ManifoldRegressionResults:
        return ManifoldRegressionResults(self, data, seed, embeddings)
