"""Tables on zones as files: the tidy table, layers, pictures and tiles."""
