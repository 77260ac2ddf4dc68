"""Image passes: `image processing` shaders, run over the finished channels."""

from pipeline.post.passes import BadPixel, Processed, process, run_passes

__all__ = ["BadPixel", "Processed", "process", "run_passes"]
