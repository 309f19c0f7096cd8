"""Tests of whether objects differ between groups, or over time."""
