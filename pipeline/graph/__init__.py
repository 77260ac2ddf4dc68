"""Which shaders run, in what order, and which channels are live."""
