"""Stated limits. Each is far above real use, and input past it is refused before any work."""

MAX_DEPTH = 26
"""Cells of 0.6 m on a world map; a cell's key then takes 52 bits."""

MAX_SLICES = 1024
MAX_POINTS = 1_000_000
"""The largest limit on points per person."""

DEFAULT_CELLS = 1 << 20
MAX_CELLS = 1 << 24
"""The cells of one release, in all its slices."""

MAX_NODES = 2 * MAX_CELLS
MAX_GENERATIONS = 512
"""The nodes of a release's trees, and the rounds of splitting that made them."""

MIN_BUDGET, MAX_BUDGET = 1e-6, 1e9
MIN_BUDGET_PER_POINT = 1e-7
"""The budget over the limit on points per person. Above it, all noise fits in 64 bits."""

MAX_MASK_POLYGONS, MAX_MASK_VERTICES = 100_000, 4_000_000
"""Of ``--region``, and of ``--exclude``, within the bounds."""

MAX_ZONES, MAX_ENTRIES = 1_000_000, 1 << 24
"""The zones of a table, and its entries: 4,096 zones to 4,096, or 263 to 263 in 168 slices."""
