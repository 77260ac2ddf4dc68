"""Shading for the surface cache: emission and the diffuse light of [[lights]] and small emitters.

Kernels are replaced, so that the sides of a mix are shaded in the same way.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.rendering.bake.batch_tracer import BatchTracer
from pipeline.scheduler.baked.small_emitters import sample_small_emitters
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import GATHERING_SLOT, SLOTS, Mode, Need
from vsl.lanes import Int, VaryingBool, VaryingInt, VaryingPair, VaryingVec, dot, masked, routine
from vsl.types import Stage


@routine
def _lambert(thread: Thread, frame: Frame, mask: VaryingBool, bindings: VaryingInt, *, mode: Mode) -> None:
    with masked(mask):
        share = abs(dot(frame.point.normal, frame["Light:Direction"]))
        share *= frame["Surface:Diffuse"] if mode.sampling else 1
        frame["Surface:Illumination"] += frame["Light:Illumination"] * frame["Surface:Color"] * share


@routine
def _no_emitter(
    thread: Thread, frame: Frame, mask: VaryingBool, normal: VaryingVec, place: VaryingPair
) -> VaryingInt:
    with masked(mask):
        frame["Light:Illumination"] = 0
    return Int(-1)


@contextmanager
def shading_as_matte(tracer: BatchTracer) -> Iterator[None]:
    """Rays that shaders cast bring back nothing. The sky and large emitters are left to the grid."""
    fields, engine = tracer.world.fields, tracer.engine
    common = fields["common"].copy()
    common[SLOTS[Stage.RAY_TERMINATION]] = common[GATHERING_SLOT] = 0
    changes = {"depth": 1, "common": common, "needs": fields["needs"] & ~int(Need.SKY_LIGHT)}
    if fields["emitters"]:
        changes["sample_emitters"] = (
            sample_small_emitters if fields["small_emitters"] else _no_emitter
        ).address()
    default = engine.program.default_kernels.get(Stage.SURFACE_ILLUMINATION, 0)
    lambert = _lambert.address(mode=Mode(sampling=engine.mode.sampling))
    with tracer.changed(**changes), tracer.replacing(default, lambert):
        yield
