"""Regressions of objects on covariates, whose fits are weighted Fréchet means."""
