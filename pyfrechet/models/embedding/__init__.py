"""Fréchet manifold learning (Gajardo and Müller)."""
