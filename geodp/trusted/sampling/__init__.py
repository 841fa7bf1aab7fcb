"""Exact samplers on operating-system randomness."""
