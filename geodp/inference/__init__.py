"""From noisy measurements to estimates and their errors. All of it is post-processing."""
