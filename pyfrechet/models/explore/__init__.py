"""Describing one sample of objects."""
