"""Image passes: `image processing` shaders, run over the finished channels."""

from pipeline.post.passes import BadPixel, Processed, run_passes

__all__ = ["BadPixel", "Processed", "run_passes"]
