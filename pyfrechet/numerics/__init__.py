"""Array kernels. Nothing here knows pandas."""
