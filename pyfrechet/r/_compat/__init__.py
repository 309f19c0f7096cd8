"""Numerics that only R's names need."""
