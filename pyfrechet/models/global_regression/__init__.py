"""Global Fréchet regression."""
