"""Numbers, points and times, each value read by itself."""
