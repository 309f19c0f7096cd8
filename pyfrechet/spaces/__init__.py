"""Geometry, on arrays only."""
