"""Regressions with objects as predictors."""
