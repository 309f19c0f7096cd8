"""The comparison with R: shared fixtures, one table of cases, and R's recorded outputs."""
