"""The bounds of the bake, estimated from camera rays: what is in view, and the objects around it."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pipeline.rendering.bake.bake_queries import BakeQuery
from pipeline.rendering.bake.batch_tracer import BatchTracer
from pipeline.scene.settings import Camera
from pipeline.scheduler.baked.lat_long import corner_directions
from pipeline.util.vectors import spread_over_sphere, unit

_SURVEY_SIDE = 33
# As shares of the longest side.
_MARGIN, _LEAST_SIDE, _NEAR = 0.05, 0.15, 0.4
# Corners are rounded outwards to a power of two near this share, so that a moving camera seldom moves them.
_STEP = 1 / 16
# In typical distances from the camera. It keeps a vast floor from making every cell vast.
_FARTHEST = 1.5
# Those distances go on through a surface that reflects this much, from so little above it.
_MIRROR, _LIFT = 0.5, 1e-4
# A camera is indoors if this share of the rays round it hit. The room ends within so many times their reach.
_INDOORS, _ROOM = 0.9, 3


class Region(NamedTuple):
    low: np.ndarray
    high: np.ndarray

    @property
    def center(self) -> np.ndarray:
        return (self.low + self.high) / 2

    @property
    def radius(self) -> float:
        return math.dist(self.low, self.high) / 2


def padded(low: np.ndarray, high: np.ndarray) -> Region:
    longest = max((high - low).max(), 1e-4 * np.abs(low + high).max() / 2, 1e-12)
    padding = np.maximum(_MARGIN * longest, (_LEAST_SIDE * longest - (high - low)) / 2)
    step = 2.0 ** round(math.log2(_STEP * longest))
    corners = np.floor((low - padding) / step), np.ceil((high + padding) / step)
    # Adding 0 turns -0 into 0.
    return Region(*(each * step + 0.0 for each in corners))


def _pixels(size: tuple[int, int], across: int, down: int) -> list[np.ndarray]:
    return [(np.arange(n) + 0.5) / n * side for n, side in zip((across, down), size, strict=True)]


def pinhole_directions(camera: Camera, size: tuple[int, int], across: int, down: int) -> np.ndarray:
    """Through the centres of a grid that covers a picture of this size, row by row."""
    forward, right, up = np.array(camera.basis(), np.float32)
    x, y = (
        (at - side / 2) * camera.pitch(size)
        for at, side in zip(_pixels(size, across, down), size, strict=True)
    )
    return unit(forward + x[None, :, None] * right - y[:, None, None] * up).reshape(-1, 3)


def view_rays(tracer: BatchTracer, camera: Camera, across: int, down: int) -> tuple[np.ndarray, np.ndarray]:
    """The origins and directions of the camera's rays, through the same grid.

    A camera that has a shader must be the scene's own.
    """
    size = tracer.scene.render.size
    if camera.material is None:
        directions = pinhole_directions(camera, size, across, down)
        return np.broadcast_to(camera.position, directions.shape), directions
    pixels = np.stack(np.meshgrid(*_pixels(size, across, down), 0), axis=-1).reshape(-1, 3)
    rays = tracer.hits(BakeQuery.CAMERA, camera.position, pixels)
    is_ray = rays["hit"][:, None] != 0
    return np.where(is_ray, rays["position"], camera.position), np.where(
        is_ray, rays["direction"], camera.basis()[0]
    )


def _beyond_mirrors(tracer: BatchTracer, seen: np.ndarray) -> np.ndarray:
    """How far each hit is from what it mirrors, or 0."""
    normals, ways = seen["normal"], seen["direction"]
    starts = seen["position"] + normals * _LIFT * np.abs(seen["position"]).max(axis=1, keepdims=True)
    mirrored = ways - 2 * normals * np.einsum("ni,ni->n", ways, normals)[:, None]
    then = tracer.hits(BakeQuery.FIND, starts, mirrored)
    is_shown = (seen["reflection"] > _MIRROR) & (then["hit"] != 0)
    return np.where(is_shown, np.linalg.norm(then["position"] - starts, axis=1), 0)


class View:
    """`clearing` is a point in open space, between the camera and what it looks at."""

    def __init__(self, tracer: BatchTracer, camera: Camera) -> None:
        self._tracer, self.camera = tracer, camera
        origins, directions = view_rays(tracer, camera, _SURVEY_SIDE, _SURVEY_SIDE)
        seen, middle = tracer.hits(BakeQuery.FIND, origins, directions), len(origins) // 2
        is_hit, to_target = seen["hit"] != 0, math.dist(camera.position, camera.look_at)
        distances = np.where(is_hit, np.linalg.norm(seen["position"] - origins, axis=-1), np.inf)
        self._eye = origins[middle]
        self.clearing = self._eye + directions[middle] * min(distances[middle], to_target) / 2
        self._points = seen["position"][is_hit].astype(float) if is_hit.any() else np.array([camera.look_at])
        self._distance = float(np.median(distances[is_hit])) if is_hit.any() else to_target
        beyond = np.median(distances[is_hit] + _beyond_mirrors(tracer, seen[is_hit])) if is_hit.any() else 0
        self._farthest = _FARTHEST * max(self._distance, float(beyond))

    @cached_property
    def rooms(self) -> np.ndarray:
        """The objects whose backs the camera sees, and 0. No probe is buried in those."""
        return np.union1d(self._tracer.hits(BakeQuery.FIND, self._eye, corner_directions(32))["back_of"], [0])

    @cached_property
    def _indoors(self) -> np.ndarray:
        """The points in view that are in the camera's room, if it is in one."""
        around = self._tracer.hits(BakeQuery.FIND, self._eye, spread_over_sphere(_SURVEY_SIDE**2))
        distances = np.where(around["hit"], np.linalg.norm(around["position"] - self._eye, axis=1), np.inf)
        reach = _ROOM * np.quantile(distances, _INDOORS, method="lower")
        is_near = np.linalg.norm(self._points - self._eye, axis=1) < reach
        return self._points[is_near & np.isfinite(reach)]

    def region(self, subject: np.ndarray) -> Region:
        """The middle of the view, and what is near it of a box. A box with no size stands for none."""
        settings, distance = self._tracer.scene.bake, self._distance
        if settings.min is not None and settings.max is not None:
            return Region(np.array(settings.min), np.array(settings.max))
        low, center, high = np.quantile(self._points, [0.3, 0.5, 0.7], axis=0)
        if np.isfinite(subject).all() and (subject[1] > subject[0]).any():
            # An open floor needs detail only near what stands on it, if that is in view at all.
            near = subject + np.ptp(subject, axis=0).max() * np.array([[-_NEAR], [_NEAR]])
            if (np.abs(np.clip(center, *near) - center) < distance).all():
                low, high = np.clip([low, high], *near)
            low, high = np.minimum(low, subject[0]), np.maximum(high, subject[1])
        else:
            low, high = np.minimum(low, center - distance / 2), np.maximum(high, center + distance / 2)
        # A wall close by may fill most of the view. The outer cells are too long for the rest of the room.
        limits = np.vstack([center - self._farthest, center + self._farthest, self._indoors])
        low, high = np.maximum(low, limits.min(axis=0)), np.minimum(high, limits.max(axis=0))
        return padded(low, high)
