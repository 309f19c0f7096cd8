"""Summary tables and plots, from frames. Nothing here knows a model."""
