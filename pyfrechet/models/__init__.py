"""The estimators and their results."""
