"""Tasks, shuffle, spill and range counts, on threads or a cluster. It knows nothing of privacy."""
