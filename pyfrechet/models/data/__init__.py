"""Binding responses, covariates, weights and dependence to the same units."""
