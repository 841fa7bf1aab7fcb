"""What a table is keyed by: the lattice in space, and slices of time or by category."""
