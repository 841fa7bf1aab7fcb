"""Public shapes: users' polygons, masks, areas, and trees of lattice rectangles."""
