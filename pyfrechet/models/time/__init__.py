"""Objects that vary in time: Fréchet integrals, variance trajectories, metric covariance."""
