"""Repeating a user's own result in R. One R program runs in the session and in the folder."""
