"""Primitives that only the published baseline mechanisms use. The default needs none of them."""
