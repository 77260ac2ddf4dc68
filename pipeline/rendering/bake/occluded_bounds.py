"""Bounds of the occluded surfaces, by sampling ambient occlusion.

The irradiance grid is fine only there. Elsewhere, as on an open floor, a few probes are enough.
"""

import numpy as np

from pipeline.rendering.bake.bake_queries import BakeQuery
from pipeline.rendering.bake.batch_tracer import BatchTracer, joined
from pipeline.rendering.bake.matte_shading import shading_as_matte
from pipeline.rendering.bake.region import view_rays
from pipeline.scene.settings import Camera
from pipeline.util.vectors import spread_over_sphere, unit

_VIEW_SIDE, _RAYS, _MOST_POINTS = 40, 32, 1500
# A point counts if this many of its rays are stopped, as a share of the most that any point has.
_OCCLUDED_SHARE = 0.2
# Rays start this far off their surface, as a share of its distance from the camera.
_LIFT = 2e-3


def _in_view(tracer: BatchTracer, camera: Camera) -> np.ndarray:
    """The first surface along each ray, and the outsides of those behind it, which glass may show."""
    origins, directions = view_rays(tracer, camera, _VIEW_SIDE, _VIEW_SIDE)

    def consume(_: slice, seen: np.ndarray) -> np.ndarray:
        # Hits come a packet at a time, so their order depends on the width.
        seen = seen.take(np.argsort(seen["ray"], kind="stable"))
        firsts = np.unique(seen["ray"], return_index=True)[1]
        return seen.take(np.union1d(firsts, np.flatnonzero(seen["back_of"] == 0)))

    with shading_as_matte(tracer):
        return joined(
            tracer.send(
                BakeQuery.PIERCE, len(directions), lambda rays: (origins[rays], directions[rays]), consume
            )
        )


def _some_hits(seen: np.ndarray) -> np.ndarray:
    hits = np.flatnonzero(seen["hit"])
    return seen.take(np.random.default_rng(0).permutation(hits)[:_MOST_POINTS])


def _look_around(tracer: BatchTracer, camera: Camera, points: np.ndarray) -> np.ndarray:
    """A row of hits for each point, in directions weighted by the cosine."""
    positions, normals = points["position"][:, None], points["normal"][:, None]
    lifts = _LIFT * np.linalg.norm(positions - camera.position, axis=-1, keepdims=True)
    return tracer.hits(BakeQuery.FIND, positions + lifts * normals, unit(normals + spread_over_sphere(_RAYS)))


def occluded_bounds(tracer: BatchTracer, camera: Camera) -> np.ndarray:
    """A box around the occluded surfaces that the camera sees, or that those see, cut to the objects'."""
    objects, positions, stopped = tracer.engine.geometry.bounds, [], []
    points = _some_hits(_in_view(tracer, camera))
    for _ in range(2):
        if not len(points):
            break
        seen = _look_around(tracer, camera, points)
        positions.append(points["position"])
        stopped.append(np.count_nonzero(seen["hit"], axis=1))
        points = _some_hits(seen.reshape(-1))
    if len(stopped) < 2:
        return objects
    counts = np.concatenate(stopped)
    occluded = np.concatenate(positions)[counts >= _OCCLUDED_SHARE * counts.max()]
    return np.clip([occluded.min(axis=0), occluded.max(axis=0)], *objects)
