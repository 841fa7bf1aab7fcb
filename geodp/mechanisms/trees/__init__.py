"""Mechanisms that count a hierarchy of cells."""
