"""Ray queries against the BVH, for the running lanes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pipeline import geometry
from pipeline.geometry.packets import Hint, Ignored, Rays, SurfacePoint
from pipeline.scheduler.world import Need, World
from vsl.lanes import Bool, IntLike, Pointer, Routine, active, select

HINT_SIZE = Hint.dtype.itemsize


def routine_addresses(features: geometry.Features, needs: Need, details: int) -> dict[str, int]:
    """By the name of the World's field. All are begun before any is waited for."""

    def begun(routine: Routine, **options: Any) -> Callable[[], int]:
        options = {"features": features} | options
        routine.code(**options)
        return partial(routine.address, **options)

    pending = {
        "closest": begun(geometry.closest, features=features._replace(near=Need.CLEARANCE in needs)),
        "occluded": begun(geometry.occluded) if Need.SHADOWS in needs else None,
        "touching": begun(geometry.touching) if Need.TOUCHING in needs else None,
        "describe": begun(geometry.describe, details=details),
        "lift_shadows": begun(geometry.lift_shadows) if Need.SHADOW_LIFT in needs else None,
    }
    return {name: address() if address else 0 for name, address in pending.items()}


def closest(world: World, rays: Rays) -> Bool:
    geometry.closest.signature.call(world.closest, world.bvh, rays, active())
    return active() & (rays.primitive >= 0)


def touching(world: World, rays: Rays, ignored: Ignored) -> Bool:
    geometry.touching.signature.call(world.touching, world.bvh, rays, active(), ignored)
    return active() & (rays.primitive >= 0)


def occluded(world: World, rays: Rays, hint: Pointer) -> tuple[Bool, Bool]:
    """The lanes that something opaque blocks, and those that cross only other things."""
    return geometry.occluded.signature.call(world.occluded, world.bvh, rays, active(), hint)


def describe(world: World, rays: Rays, point: SurfacePoint, depth: IntLike = 1) -> None:
    wanted = select(depth == 1, world.root_details, 0)
    geometry.describe.signature.call(world.describe, world.bvh, rays, point, active(), wanted, world.details)


def lift_shadows(world: World, rays: Rays, point: SurfacePoint) -> None:
    geometry.lift_shadows.signature.call(world.lift_shadows, world.bvh, rays, point, active())
