"""Images that shaders look up: texture parameters and the environment."""
