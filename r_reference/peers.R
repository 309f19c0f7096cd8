# The R side of the cases that are more than one call to an export of frechet.
list(
  # Classical scaling of rows under cell weights, with each axis's largest score positive.
  cmdscale = function(q, cells, k) {
    fit <- stats::cmdscale(stats::dist(sweep(q, 2, sqrt(cells), "*")), k, eig = TRUE)
    signs <- apply(fit$points, 2, function(axis) sign(axis[which.max(abs(axis))]))
    list(embedding = sweep(fit$points, 2, signs, "*"), eigenvalues = fit$eig[seq_len(k)])
  },

  # The manifold's inverse map, at the first units' own parameters.
  cmdscale_GloDenReg = function(q, cells, qSup, k, units) {
    eta <- stats::cmdscale(stats::dist(sweep(q, 2, sqrt(cells), "*")), k)
    frechet::GloDenReg(eta, qin = q, xout = eta[seq_len(units), ],
                       optns = list(qSup = qSup, denLowerThreshold = FALSE))
  },

  # Least squares at each level, with one of sandwich's covariances.
  sandwich = function(x, q, type, groups = NULL, lags = NULL) {
    fits <- lapply(seq_len(ncol(q)), function(j) stats::lm(q[, j] ~ x))
    covariance <- function(fit) switch(type,
      CR1 = sandwich::vcovCL(fit, cluster = groups, type = "HC1"),
      cluster = sandwich::vcovJK(fit, cluster = groups, center = "estimate"),
      HAC = sandwich::NeweyWest(fit, lag = lags, prewhite = FALSE, adjust = FALSE),
      sandwich::vcovHC(fit, type = type))
    list(params = sapply(fits, stats::coef),
         bse = sapply(fits, function(fit) sqrt(diag(covariance(fit)))))
  },

  # frechet keeps its statistics, and its step from quantiles to a density, internal.
  internal = function(name, ...) utils::getFromNamespace(name, "frechet")(...),

  # The slope-bounded projection of point-process regression.
  quadprog_steps = function(y, least, most) {
    m <- length(y)
    steps <- diff(rbind(0, diag(m), 0))
    ends <- c(rep(0, m), 1)
    quadprog::solve.QP(diag(m), y, t(rbind(steps, -steps)), c(least - ends, ends - most))$solution
  }
)
