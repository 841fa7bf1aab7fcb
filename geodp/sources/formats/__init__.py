"""One reader for each file format, and for data in memory."""
