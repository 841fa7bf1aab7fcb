"""The estimate that `auto` makes with small trained networks."""
