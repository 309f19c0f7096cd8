"""Fréchet manifold learning (Gajardo and Müller), and the regressions built on it."""
