"""Shapes made ready for rays: the trees, the searches through them, and what a hit looks like.

`build` gives a Geometry. The routines take its `address` first, and its `features` as an option.
"""

from pipeline.geometry.flatten import flatten
from pipeline.geometry.geometry import Geometry, build
from pipeline.geometry.layout import Features, Scenery
from pipeline.geometry.queries import closest, occluded, touching
from pipeline.geometry.surface import describe

__all__ = [
    "Features",
    "Geometry",
    "Scenery",
    "build",
    "closest",
    "describe",
    "flatten",
    "occluded",
    "touching",
]
