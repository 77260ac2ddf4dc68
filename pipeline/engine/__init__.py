"""Runs the scheduler on a scene: fills its records, hands out tiles to threads, and gathers the pixels."""

from pipeline.engine.rendering import Result, render

__all__ = ["Result", "render"]
