"""One estimate across slices: a pooled map, and each slice's share of its parts."""
