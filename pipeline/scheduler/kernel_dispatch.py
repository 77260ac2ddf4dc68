"""Shader dispatch: calling each lane's kernel, under a mask."""

from pipeline.scheduler.debug_events import capture
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import SLOT_COUNT, SLOTS, VARIES, Mode, Trait, World
from vsl.lanes import (
    Array,
    Bool,
    Int,
    IntLike,
    Signature,
    Variable,
    VaryingBool,
    VaryingInt,
    active,
    each_distinct,
    masked,
    routine,
    when,
)
from vsl.types import Stage

# The last argument is each lane's binding, which holds its parameters.
KERNEL = Signature((Thread, Frame, VaryingBool, VaryingInt))


def _per_binding(table: Array[Int], bindings: Int, stride: int, offset: IntLike) -> Int:
    """Most packets have one binding, and need no gather."""
    first = bindings.lane(active().first())
    values = Variable(table[first * stride + offset], bindings.width)
    with when(bindings != first):
        values.value = table[bindings * stride + offset]
    return values.value


def kernel_numbers(world: World, bindings: Int, slot: IntLike) -> Int:
    """Each lane's kernel; 0 is none."""
    return _per_binding(world.slots, bindings, SLOT_COUNT, slot)


def traits_of(world: World, bindings: Int) -> Int:
    return _per_binding(world.traits, bindings, 1, 0)


def details_of(world: World, bindings: Int) -> Int:
    return _per_binding(world.details, bindings, 1, 0)


def has_trait(world: World, bindings: Int, trait: Trait) -> Bool:
    return traits_of(world, bindings) & trait != 0


def _call(thread: Thread, frame: Frame, number: Int, bindings: Int) -> None:
    with when(number > 0):
        KERNEL.call(thread.world.kernels[number], thread, frame, active(), bindings)


@routine
def run_mixed(thread: Thread, frame: Frame, mask: VaryingBool, bindings: VaryingInt, slot: Int) -> None:
    """Lanes of different materials run together wherever they have the same kernel, as with defaults."""
    with masked(mask):
        for number in each_distinct(kernel_numbers(thread.world, bindings, slot)):
            _call(thread, frame, number, bindings)


def run_bound(thread: Thread, frame: Frame, slot: int, binding: Int) -> None:
    """One binding's kernel for all running lanes."""
    _call(thread, frame, thread.world.slots[binding * SLOT_COUNT + slot], binding)


def run_stage(thread: Thread, frame: Frame, mode: Mode, stage: Stage, binding: Int | None = None) -> None:
    """The stage of the given binding, or else of the surface that each lane has hit."""
    slot = SLOTS[stage]
    if binding is not None:
        run_bound(thread, frame, slot, binding)
    else:
        number = thread.world.common[slot]
        with when(number != 0):
            _call(thread, frame, number, frame.binding)
            with when(number == VARIES):
                run_mixed(thread, frame, active(), frame.binding, slot)
    capture(thread, frame, mode, slot)


def any_surface_has(world: World, stage: Stage) -> Bool:
    return world.common[SLOTS[stage]] != 0
