"""Path termination: the depth limits, the weight threshold and Russian roulette.

A limit that the scene sets is exact. The defaults lose as little light as they can: the default threshold
plays roulette, and a ray passes the default depth unless its surface's rays add up to more than it was given,
which would make the tree explode. Both are exact on a surface that has a `ray termination` shader, since that
stands in for the ray.
"""

from pipeline.scheduler.kernel_dispatch import has_trait
from pipeline.scheduler.sampler import white_noise
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode, Need, Trait
from vsl.channels import RayKind
from vsl.lanes import WIDTH, Bool, Float, Int, Variable, Vec, is_nonzero, maximum, select, unmasked, when

# Past the default depth, roulette starts at this weight times the depth. It keeps deep glass about as cheap
# as shallow, and light that is trapped among mirrors to some two thousand rays for each sample.
_DEEP_THRESHOLD_PER_LEVEL = 0.00125
# A rough bounce is noisy already, so its roulette starts much sooner.
_SCATTER_THRESHOLD = 0.15
_LOSSLESS = 1.01


def begin_casting(thread: Thread, frame: Frame) -> None:
    with when(frame.depth >= thread.world.soft_depth), unmasked():
        frame.cast_weight = Vec.filled(0)


def _stands_in(thread: Thread, frame: Frame) -> Bool:
    return has_trait(thread.world, frame.binding, Trait.TERMINATES)


def is_too_deep(thread: Thread, frame: Frame, kind: Int, weight: Vec | None = None) -> Bool:
    """Given the ray's own `weight`, it counts as cast."""
    world, child = thread.world, thread.child_of(frame)
    too_deep = Variable(frame.depth >= world.depth, WIDTH)
    with when((frame.depth >= world.soft_depth) & (frame.depth < world.depth)):
        too_deep.value = _stands_in(thread, frame)
        if weight is not None:
            is_first = ~is_nonzero(frame.cast_weight)
            frame.cast_weight += abs(weight)
            too_deep.value |= ~is_first & (maximum(*frame.cast_weight) > _LOSSLESS)
    with when(world.wants(Need.KIND_LIMITS)):
        # Total internal reflection counts as a refraction.
        reflection = (kind == RayKind.REFLECTION) & ~frame.total_reflection
        refraction = ((kind == RayKind.REFLECTION) | (kind == RayKind.REFRACTION)) & ~reflection
        child.reflections = frame.reflections - reflection.as_int()
        child.refractions = frame.refractions - refraction.as_int()
        too_deep.value |= child.reflections > world.reflection_depth
        too_deep.value |= child.refractions > world.refraction_depth
    return too_deep.value


def is_too_faint(thread: Thread, frame: Frame, strength: Float) -> Bool:
    too_faint = Variable(strength < thread.world.threshold)
    with when(thread.world.wants(Need.ROULETTE)), when(too_faint.value):
        too_faint.value = _stands_in(thread, frame)
    return too_faint.value


def play_roulette(thread: Thread, frame: Frame, mode: Mode, strength: Float) -> Float:
    """What a surviving ray's light is multiplied by, as its weight now is; or 0 for one that ends."""
    world, boost = thread.world, Variable(Float(1), WIDTH)
    deep = frame.depth.to_float() * _DEEP_THRESHOLD_PER_LEVEL
    default = select(frame.depth >= world.soft_depth, deep, world.threshold)
    threshold = select(world.wants(Need.ROULETTE), default, 0.0)
    if mode.sampling:
        is_due = frame.is_casting_rough & (frame.depth >= frame["Surface:RouletteDepth"])
        threshold = select(is_due, _SCATTER_THRESHOLD, threshold)
    with when(strength < threshold):
        survives = white_noise(thread, frame.seed, frame.dimension) * threshold < strength
        boost.value = select(survives, threshold / strength, 0.0)
        thread.child_of(frame)["Ray:Weight"] *= boost.value
    return boost.value
