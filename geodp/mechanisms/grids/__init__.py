"""Mechanisms that count one or two grids."""
