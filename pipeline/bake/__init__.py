"""What is worked out before the picture: the four baked lookups, and the photons of caustics.

Every ray goes through the scheduler and the scene's own shaders. A table's file holds its record, its
lookup in lanes, and the Python that fills it. Work is cut into the same chunks for any number of threads,
and nothing depends on the window being rendered. A lookup whose table is not there yet gives 0.
"""
