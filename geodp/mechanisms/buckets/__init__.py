"""Mechanisms that merge cells along a space-filling curve."""
