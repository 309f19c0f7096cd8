"""Labelled samples, and reading tables into them."""
