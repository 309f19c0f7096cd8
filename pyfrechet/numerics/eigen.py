"""The leading eigenpairs of a symmetric matrix, and the matrix of classical scaling."""

import numpy as np

from .arrays import Array

# Lanczos iteration beats a dense solver from about this order.
_LANCZOS_ORDER = 500


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The ``count`` largest eigenvalues, in falling order, and their vectors as columns."""
    order = len(matrix)
    if order >= _LANCZOS_ORDER and count <= order // 20:
        from scipy.sparse.linalg import LinearOperator, eigsh

        # Adding the identity makes the tolerance absolute, so eigenvalues near 0 converge.
        size = np.linalg.norm(matrix)
        shifted = LinearOperator(matrix.shape, lambda x: matrix @ x / size + x, dtype=float)
        start = np.random.default_rng(0).standard_normal(order)
        values, vectors = eigsh(shifted, count, which="LA", v0=start, tol=1e-14)
        values = (values - 1) * size
    elif count <= order // 4:
        from scipy.linalg import eigh

        wanted = order - count, order - 1
        values, vectors = eigh(matrix, subset_by_index=wanted, check_finite=False)
    else:
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])


def inner_products(distances: Array) -> Array:
    """-J D J / 2, with D the squared ``distances`` and J the centring matrix."""
    products = np.square(distances)
    means = products.mean(axis=0)
    products -= means
    products -= (means - means.mean())[:, None]
    products *= -0.5
    return products
