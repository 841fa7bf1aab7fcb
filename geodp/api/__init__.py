"""The objects that users hold, in a layer above the packages that do their work."""
