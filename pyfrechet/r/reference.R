# The R side of crosscheck. A blank line ends a definition: a written script takes those it uses.

# frechet's five kernels, each up to a factor.
kernel_at <- function(u, kernel) {
  inside <- abs(u) <= 1
  switch(kernel, gauss = dnorm(u), gausvar = dnorm(u) * (5 - u^2), rect = as.numeric(inside),
         epan = ifelse(inside, 1 - u^2, 0), quar = ifelse(inside, (1 - u^2)^2, 0))
}

# The weights that the fits at the rows of `at` give the units, a row a fit. Each is the
# intercept of a linear fit centred there (Petersen and Mueller 2019).
fit_weights <- function(x, at, case_weights = 1, bandwidth = NULL, kernel = NULL) {
  t(apply(at, 1, function(point) {
    offsets <- sweep(x, 2, point)
    mass <- rep_len(case_weights, nrow(x))
    for (j in seq_along(bandwidth)) mass <- mass * kernel_at(offsets[, j] / bandwidth[j], kernel)
    design <- cbind(1, scale(offsets, FALSE, apply(x, 2, sd)))
    solve(crossprod(design, mass * design), t(mass * design))[1, ]
  }))
}

# The nearest rows that never fall and keep within the bounds, with each column weighted.
nearest_monotone <- function(rows, cells, lower = -Inf, upper = Inf) {
  m <- ncol(rows)
  if (m == 1) return(pmin(pmax(rows, lower), upper))
  limits <- c(rep(0, m - 1), lower, -upper)
  used <- is.finite(limits)
  sides <- t(rbind(diff(diag(m)), diag(m)[1, ], -diag(m)[m, ])[used, , drop = FALSE])
  cells <- cells / mean(cells)
  t(apply(rows, 1, function(row) {
    quadprog::solve.QP(diag(cells), cells * row, sides, limits[used])$solution
  }))
}

# The angle from each unit row of y to the direction v, in a form that is exact at 0 and pi.
angles_to <- function(y, v) {
  v <- v / sqrt(sum(v^2))
  2 * atan2(sqrt(rowSums(sweep(y, 2, v)^2)), sqrt(rowSums(sweep(y, 2, -v)^2)))
}

# The direction with the least weighted sum of squared angles that optim reaches from `start`.
sphere_mean <- function(y, w, start = drop(w %*% y)) {
  unit <- function(v) v / sqrt(sum(v^2))
  gradient <- function(v) {
    a <- angles_to(y, v)
    pull <- -2 * drop((w * ifelse(a > 0, a / sin(a), 1)) %*% y)
    (pull - sum(pull * unit(v)) * unit(v)) / sqrt(sum(v^2))
  }
  unit(optim(unit(start), function(v) sum(w * angles_to(y, v)^2), gradient, method = "BFGS",
             control = list(reltol = 1e-16, maxit = 1000))$par)
}
