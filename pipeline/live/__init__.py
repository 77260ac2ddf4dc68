"""Scenes that follow their files, for the studio and for `render --watch`."""

from pipeline.live.reloading import LiveScene
from pipeline.live.watching import Stamps, wait_for_change

__all__ = ["LiveScene", "Stamps", "wait_for_change"]
