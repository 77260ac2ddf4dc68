"""Shader dispatch: calling each lane's kernel, under a mask."""

from pipeline.scheduler.debug_events import capture
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import SLOT_COUNT, SLOTS, VARIES, Mode, Trait, World
from vsl.lanes import (
    Array,
    Bool,
    BoolLike,
    Int,
    IntLike,
    Signature,
    Variable,
    VaryingBool,
    VaryingInt,
    active,
    each_distinct,
    highest,
    masked,
    routine,
    when,
)
from vsl.types import Stage

# The last argument is each lane's binding, which holds its parameters.
KERNEL = Signature((Thread, Frame, VaryingBool, VaryingInt))


def any_binding(bindings: Int) -> Int:
    """That of some running lane. The highest is quicker to find than the first."""
    return highest(bindings & active().as_int())


def _per_binding(table: Array[Int], bindings: Int, stride: int = 1, varies: BoolLike = True) -> Int:
    """Most packets have one binding, and need no gather. Unless it `varies`, the first binding's will do."""
    values = Variable(table[0], bindings.width)
    with when(varies):
        first = any_binding(bindings)
        values.value = table[first * stride]
        with when(bindings != first):
            values.value = table[bindings * stride]
    return values.value


def kernel_numbers(world: World, bindings: Int, slot: IntLike) -> Int:
    """Each surface's kernel; 0 is none."""
    return _per_binding(world.slots.starting_at(slot), bindings, SLOT_COUNT, world.common[slot] == VARIES)


def traits_of(world: World, bindings: Int, wanted: int = -1) -> Int:
    """Of surfaces. Only the `wanted` traits are sure to be right."""
    return _per_binding(world.traits, bindings, varies=world.varying_traits & wanted != 0)


def details_of(world: World, bindings: Int) -> Int:
    return _per_binding(world.details, bindings)


def has_trait(world: World, bindings: Int, trait: Trait) -> Bool:
    return traits_of(world, bindings, trait) & trait != 0


def _call(thread: Thread, frame: Frame, number: Int, bindings: Int) -> None:
    with when(number > 0):
        KERNEL.call(thread.world.kernels[number], thread, frame, active(), bindings)


@routine
def run_mixed(thread: Thread, frame: Frame, mask: VaryingBool, bindings: VaryingInt, slot: Int) -> None:
    """Lanes of different materials run together wherever they have the same kernel, as with defaults."""
    with masked(mask):
        for number in each_distinct(_per_binding(thread.world.slots.starting_at(slot), bindings, SLOT_COUNT)):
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
