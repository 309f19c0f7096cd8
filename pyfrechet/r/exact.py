"""Reference fits in R, for where ``frechet`` is inexact or has no counterpart."""

from typing import Any

from .bridge import define

_SOURCE = """function(task, x, at, y, case_weights = NULL, bandwidth = NULL, kernel = NULL,
                     cells = NULL, lower = -Inf, upper = Inf) {
  # The weights of the fit at one point: the intercept of a linear fit centred there.
  weights_at <- function(point) {
    offsets <- sweep(x, 2, point)
    mass <- if (is.null(case_weights)) rep(1, nrow(x)) else case_weights
    if (!is.null(kernel)) profile <- utils::getFromNamespace("kerFctn", "frechet")(kernel)
    for (j in seq_along(bandwidth)) mass <- mass * profile(offsets[, j] / bandwidth[j])
    design <- cbind(1, scale(offsets, FALSE, apply(x, 2, stats::sd)))
    solve(crossprod(design, mass * design), t(mass * design))[1, ]
  }
  monotone <- function(w) {
    m <- ncol(y)
    rows <- rbind(diff(diag(m)), diag(m)[1, ], -diag(m)[m, ])
    limits <- c(rep(0, m - 1), lower, -upper)
    used <- is.finite(limits)
    bounds <- t(rows[used, , drop = FALSE])
    quadprog::solve.QP(diag(cells * m), cells * m * drop(w %*% y), bounds, limits[used])$solution
  }
  spherical <- function(w) {
    unit <- function(v) v / sqrt(sum(v^2))
    angles <- function(v) 2 * asin(pmin(1, sqrt(rowSums(sweep(y, 2, unit(v))^2)) / 2))
    gradient <- function(v) {
      a <- angles(v)
      pull <- -2 * drop((w * ifelse(a > 0, a / sin(a), 1)) %*% y)
      (pull - sum(pull * unit(v)) * unit(v)) / sqrt(sum(v^2))
    }
    best <- stats::optim(unit(drop(w %*% y)), function(v) sum(w * angles(v)^2), gradient,
                         method = "BFGS", control = list(reltol = 1e-16, maxit = 1000))
    unit(best$par)
  }
  solver <- switch(task, linear = function(w) drop(w %*% y), monotone = monotone,
                   spherical = spherical)
  do.call(rbind, lapply(seq_len(nrow(at)), function(i) solver(weights_at(at[i, ]))))
}"""


def exact_fit() -> Any:
    """An R function that fits the rows of ``y`` on ``x``, at the rows of ``at``.

    Its ``task`` is "linear" (least squares), "monotone" (then ``quadprog``'s projection with
    weights ``cells``) or "spherical" (``optim`` on the geodesic objective). A ``bandwidth``
    makes the fit local, with ``frechet``'s ``kernel``.
    """
    return define(_SOURCE)
