"""Mechanisms that measure linear combinations of a dense grid's cells."""
