"""Caustics by photon mapping: the radiance estimate, and its share against shadow rays."""

from collections.abc import Iterator

from pipeline.scheduler.debug_events import Event, report
from pipeline.scheduler.sampler import Dimension, white_noise
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode
from vsl.builtins.common import smoothstep
from vsl.lanes import (
    INFINITY,
    Bool,
    Float,
    Int,
    Pointer,
    Signature,
    Variable,
    VaryingBool,
    VaryingInt,
    VaryingVec,
    Vec,
    active,
    count,
    dot,
    is_nonzero,
    length,
    normalize,
    select,
    when,
)

_GATHER = Signature((Pointer, VaryingInt, VaryingBool, VaryingVec, VaryingVec), tuple[VaryingVec, VaryingVec])
# Shadow rays take over from photons across this share of their radius.
_FADE = 0.6
# Scattered rays cannot share a search of the photon map, so each reads one of so many subsets of it.
_SUBSETS = 16


def maps_per_light(mode: Mode) -> int:
    """The whole photon map, then its subsets, which have fewer and brighter photons."""
    return 1 + _SUBSETS * mode.sampling


def _pick_map(thread: Thread, frame: Frame, mode: Mode, light: Int) -> Int:
    whole = light * maps_per_light(mode)
    if not mode.sampling:
        return whole
    subset = (white_noise(thread, frame.seed, Dimension.LISTED_LIGHTS + light) * _SUBSETS).to_int()
    return whole + select(frame.is_random, 1 + subset, 0)


def refracts(frame: Frame) -> Bool:
    """False for a thin sheet, which light crosses in a straight line."""
    return (frame["Surface:Refraction"] != 0) | (frame["Surface:Eta"] != 0)


def photon_share(thread: Thread, position: Vec) -> Float:
    """How much of the refracted light at a point is left to photons. Far away they would lie too thin."""
    baked = thread.world.baked
    beyond = length(position - baked.photon_center) / baked.photon_radius - 1
    return 1 - smoothstep(Float(0), Float(_FADE), beyond)


def leave_to_photons(thread: Thread, frame: Frame, shadow: Frame, is_refracted: Variable[Bool]) -> None:
    """At the first surface that refracts, takes from a shadow ray the light that photons bring."""
    with when(shadow.light.casts_photons), when(refracts(shadow) & ~is_refracted.value):
        shadow["Light:Illumination"] *= 1 - photon_share(thread, frame.point.position)
        is_refracted.value = Bool(True)


def photons_arrive(thread: Thread, frame: Frame, mode: Mode, index: Int) -> Iterator[None]:
    """The photons of one light arrive as one more light, from their mean direction. The body takes it."""
    baked, light, position = thread.world.baked, frame.light, frame.point.position
    for side in count(0, select(light.casts_photons, 2, 0)):
        with when((side == 0) | frame["Surface:Translucent"]):
            normal = frame.point.geometric_normal * select(side == 0, 1.0, -1.0)
            picked = _pick_map(thread, frame, mode, index)
            arriving, flow = _GATHER.call(
                baked.gather_photons, baked.photon_maps, picked, active(), position, normal
            )
            direction = -normalize(flow)
            cosine = dot(direction, normal)
            with when(is_nonzero(arriving) & (cosine > 0)):
                report(thread, frame, mode, Event.LIGHT_BEGINS, index)
                report(thread, frame, mode, Event.CAUSTIC, index)
                frame["Light:Direction"], frame["Light:Illumination"] = direction, arriving / cosine
                frame["Light:Distance"] = select(light.distant, INFINITY, length(light.position - position))
                yield
                report(thread, frame, mode, Event.LIGHT_ENDS)
