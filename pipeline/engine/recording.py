"""What a render keeps beside the picture."""

from collections.abc import Callable
from typing import NamedTuple

from vsl.channels import Channel, Kind
from vsl.types import Stage, Type

# An event, its frame's address, the bits of its lanes, and three details: see `scheduler.recording`.
Listener = Callable[[int, int, int, int, int, int], None]


class Recording(NamedTuple):
    """`channels` are taken from the ray that `path` leads to, as they stood `after` a stage or at the end."""

    channels: tuple[str, ...] = ()
    after: Stage | None = None
    path: tuple[Kind, ...] = ()
    listener: Listener | None = None


def _diagnostic(field: str, meaning: str) -> Channel:
    return Channel(f"Diagnostic:{field}", Type.INT, None, frozenset(), frozenset(), meaning)


# Each with the field of the scheduler's Thread that holds it. No shader can read them.
DIAGNOSTICS = {
    "rays_cast": _diagnostic("Rays", "Rays of every kind that the pixel's samples cast."),
    "deepest": _diagnostic("Depth", "The deepest level that any of them reached."),
    "depth_stops": _diagnostic("DepthStops", "Rays that a depth limit terminated."),
    "threshold_stops": _diagnostic("ThresholdStops", "Rays that the threshold terminated."),
}
