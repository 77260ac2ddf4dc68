"""Runaway errors: turns a limit that the scheduler hit (loop steps, rays, media) into a located message."""

import numpy as np

from pipeline.graph.program import Program, Site
from pipeline.rendering.scene_shading import Shading
from pipeline.scheduler.runaway import MOST_MEDIA, MOST_NESTED_ON_GPU, MOST_RAYS_PER_SAMPLE, Reason
from vsl.diagnostics import UserError, error
from vsl.limits import MOST_LOOP_STEPS


def site_of(shading: Shading, program: Program, binding: int, slot: int, site: int) -> Site:
    """A negative slot is a distance function's."""
    slots = program.slots[shading.bindings[binding].recipe]
    return program.kernels[slots[slot] if slot >= 0 else program.field_kernels[-1 - slot]].sites[site]


def explain(thread: np.void, shading: Shading, program: Program) -> UserError:
    """The error for a thread that has recorded a fault."""
    reason, binding, slot, site, lane = thread["fault"].tolist()
    x, y = thread["pixel"][:, lane].astype(int)
    pixel = f"it happened at pixel {x},{y}"
    if reason == Reason.LOOP:
        span, kind = site_of(shading, program, binding, slot, site)
        limit = f"{MOST_LOOP_STEPS:,} loop steps{' and calls' * (kind == 'function')}"
        return error(f"this {kind} had not ended when its shader reached the limit of {limit}", span, pixel)
    recipe = shading.bindings[binding].recipe
    where = shading.declarations.materials[recipe.layers[0].material].span if recipe.layers else None
    if reason == Reason.MEDIA:
        message = f"rays entered {recipe} until they passed the limit of {MOST_MEDIA:,} entries into media"
        return error(message, where, pixel, "lower 'depth'")
    if reason == Reason.NESTING:
        message = f"a ray entered {recipe} from inside {MOST_NESTED_ON_GPU} media, which is the GPU's limit"
        return error(message, where, pixel)
    message = (
        f"the ray tree exploded in {recipe}: one packet of samples cast over {MOST_RAYS_PER_SAMPLE:,} rays"
    )
    return error(message, where, pixel, "lower 'depth', raise 'threshold', or cast fewer rays from deep hits")
