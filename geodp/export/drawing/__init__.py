"""Colours, legends and pictures."""
