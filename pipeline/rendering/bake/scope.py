"""What the irradiance grid and the surface cache cover, chosen so that it holds still as the camera moves.

It depends on the scene and the frame alone, never on earlier renders, so a frame is the same on its own.
"""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pipeline.geometry import Geometry
from pipeline.rendering.bake.batch_tracer import BatchTracer
from pipeline.rendering.bake.dependencies import digest, follows_the_frame
from pipeline.rendering.bake.occluded_bounds import occluded_bounds
from pipeline.rendering.bake.region import Region, View, padded
from pipeline.scene.keyframing import Timeline
from pipeline.scene.settings import Camera

# How much of a view's own region another must cover to stand in for it, and how many times larger it may be:
# the box of all the objects; a stretch of the camera's path, at its stations; and that between them.
_WHOLE, _AT_STATIONS, _BETWEEN = (0.95, 2), (0.95, 4), (0.6, 6)
_MOST_STATIONS = 16


class Scope(NamedTuple):
    """The grid's region, the cache's if there is a cache, and the `rooms` of `View`."""

    regions: list[Region]
    rooms: np.ndarray

    def joined(self, other: "Scope") -> "Scope":
        pairs = zip(self.regions, other.regions, strict=True)
        regions = [Region(np.minimum(a.low, b.low), np.maximum(a.high, b.high)) for a, b in pairs]
        return Scope(regions, np.union1d(self.rooms, other.rooms))

    def serves(self, own: "Scope", limits: tuple[float, float]) -> bool:
        return all(_serves(*pair, *limits) for pair in zip(self.regions, own.regions, strict=True))


_surveyed: WeakKeyDictionary[Geometry, tuple[bytes, list[Scope]]] = WeakKeyDictionary()


def _serves(shared: Region, own: Region, least_covered: float, most_grown: float) -> bool:
    sides = own.high - own.low
    common = np.maximum(np.minimum(shared.high, own.high) - np.maximum(shared.low, own.low), 0)
    return bool(
        (common / sides).prod() >= least_covered and ((shared.high - shared.low) / sides).prod() <= most_grown
    )


def _scope_of(tracer: BatchTracer, view: View) -> Scope:
    bounds, has_cache = tracer.engine.geometry.bounds, "surface_cache" in tracer.engine.lookups
    if tracer.scene.bake.min:
        return Scope([view.region(bounds)] * (1 + has_cache), view.rooms)
    regions = [view.region(box) for box in [occluded_bounds(tracer, view.camera), *[bounds] * has_cache]]
    if np.isfinite(bounds).all():
        whole = padded(*bounds)
        regions = [whole if _serves(whole, own, *_WHOLE) else own for own in regions]
    return Scope(regions, view.rooms)


def _stations(tracer: BatchTracer) -> dict[int, Camera]:
    """The camera at some frames of its path. There are none if the frames could share no tables."""
    scene = tracer.scene
    if not scene.keys or scene.camera.material is not None or follows_the_frame(tracer.engine):
        return {}
    timeline = Timeline(scene)
    if {owner[0] for owner in timeline.curves} - {"post"} != {"camera"}:
        return {}
    return timeline.poses_along(("camera",), _MOST_STATIONS)


def _stretches(stations: Sequence[Scope]) -> list[Scope]:
    """For the way from each station to the next. A stretch goes on until its cells would be too coarse."""
    found: list[Scope] = []
    while (first := len(found)) < len(stations) - 1:
        shared, last = stations[first].joined(stations[first + 1]), first + 1
        while last + 1 < len(stations):
            longer = shared.joined(stations[last + 1])
            if not all(longer.serves(each, _AT_STATIONS) for each in stations[first : last + 2]):
                break
            shared, last = longer, last + 1
        found += [shared] * (last - first)
    return found


def scope_for(tracer: BatchTracer, view: View, scene_key: bytes) -> Scope:
    own, stations, geometry = _scope_of(tracer, view), _stations(tracer), tracer.engine.geometry
    if len(stations) < 2:
        return own
    key = digest(scene_key, stations, tracer.scene.render.size)
    if geometry not in _surveyed or _surveyed[geometry][0] != key:
        scopes = [_scope_of(tracer, View(tracer, camera)) for camera in stations.values()]
        _surveyed[geometry] = key, _stretches(scopes)
    shared = _surveyed[geometry][1][np.searchsorted(list(stations)[1:-1], tracer.scene.render.frame)]
    return shared if shared.serves(own, _BETWEEN) else own
