"""Counts and variances of boxes, polygons and rasters."""
