"""Sandwich covariances, bands and resampling, from arrays. Nothing here knows a model."""
