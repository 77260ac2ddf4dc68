"""From a scene's materials to kernels and their parameters."""
