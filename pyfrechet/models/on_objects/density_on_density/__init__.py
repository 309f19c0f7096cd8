"""Density-on-density regression: outcome densities as warped predictor densities."""
