"""Ray intersection: the BVH, its traversal, and surface interactions.

`build` gives a Geometry. The routines take its `address` first, and its `features` as an option.
"""

from pipeline.geometry.bvh import Bvh, Features
from pipeline.geometry.flatten import flatten
from pipeline.geometry.ray_queries import closest, occluded, touching
from pipeline.geometry.scene_geometry import Geometry, build
from pipeline.geometry.surface_details import lift_shadows
from pipeline.geometry.surface_interaction import describe

__all__ = [
    "Bvh",
    "Features",
    "Geometry",
    "build",
    "closest",
    "describe",
    "flatten",
    "lift_shadows",
    "occluded",
    "touching",
]
