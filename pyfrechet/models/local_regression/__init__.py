"""Local linear Fréchet regression."""
