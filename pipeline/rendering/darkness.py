"""The warning for a scene with no light source. It needs no parser, so a warm render gives it too."""

import numpy as np

from pipeline.graph.findings import Findings
from pipeline.graph.recipes import Role
from pipeline.rendering.scene_shading import Shading
from pipeline.scene.schema import Scene
from vsl.diagnostics import Diagnostic

_REMEDY = "add one of [[lights]], an Emitter, or an [environment] with 'light = true'"


def darkness_warnings(
    scene: Scene, shading: Shading, findings: Findings, picture: np.ndarray | None = None
) -> list[Diagnostic]:
    """An image pass may paint the picture, unless a render's `picture` shows that none did."""
    sky = scene.environment
    has_sky = sky.intensity > 0 and (sky.image is not None or any(sky.color))
    # In an animation, the light may come later.
    if scene.lights or has_sky or any(scene.render.ambient) or scene.origin.keyed:
        return []
    if picture is not None and picture[..., :3].any():
        return []
    for recipe, layer, factors in findings.emitters:
        if picture is None or recipe.role is not Role.POST:
            bindings = (binding for binding in shading.bindings if binding.recipe == recipe)
            if any(factors.isdisjoint(binding.zeros(layer)) for binding in bindings):
                return []
    message = "the picture is black, since nothing in the scene gives light"
    return [Diagnostic(message, scene.locate("objects", 0), (_REMEDY,), "warning")]
