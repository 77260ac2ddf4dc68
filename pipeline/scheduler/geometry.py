"""The scheduler's calls into the geometry, for the running lanes."""

from pipeline.geometry.packets import Hint, Rays, SurfacePoint
from pipeline.scheduler.state import World
from vsl.lanes import Bool, Bool16, Int, Int16, Pointer, Signature, active

HINT_SIZE = Hint.dtype.itemsize
_CLOSEST = Signature((Pointer, Rays, Bool16))
_TOUCHING = Signature((Pointer, Rays, Bool16, Int16))
_OCCLUDED = Signature((Pointer, Rays, Bool16, Pointer), tuple[Bool16, Bool16])
_DESCRIBE = Signature((Pointer, Rays, SurfacePoint, Bool16, Int))


def closest(world: World, rays: Rays) -> Bool:
    _CLOSEST.call(world.closest, world.scenery, rays, active())
    return active() & (rays.primitive >= 0)


def touching(world: World, rays: Rays, ignored_object: Int) -> Bool:
    _TOUCHING.call(world.touching, world.scenery, rays, active(), ignored_object)
    return active() & (rays.primitive >= 0)


def occluded(world: World, rays: Rays, hint: Pointer) -> tuple[Bool, Bool]:
    """The lanes that something opaque blocks, and those that cross only other things."""
    return _OCCLUDED.call(world.occluded, world.scenery, rays, active(), hint)


def describe(world: World, rays: Rays, point: SurfacePoint) -> None:
    _DESCRIBE.call(world.describe, world.scenery, rays, point, active(), world.described)
