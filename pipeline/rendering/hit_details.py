"""Which optional attributes of a hit each material reads, so that no other material's hits work them out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pipeline.geometry import packets
from pipeline.graph.program import Program
from pipeline.graph.recipes import Recipe
from pipeline.rendering.aovs import Outputs
from pipeline.rendering.scene_shading import Shading
from pipeline.scheduler.ray_differentials import DIFFERENTIALS
from vsl.channels import DERIVATIVES
from vsl.types import Stage

_DETAILS = {
    "Surface:UV": packets.UV,
    "Surface:Tangent": packets.TANGENTS,
    "Surface:Bitangent": packets.TANGENTS,
    "Surface:ShadingTangent": packets.SHADING_TANGENTS,
    "Surface:ShadingBitangent": packets.SHADING_TANGENTS,
    "Surface:dUVdx": packets.TANGENTS,
    "Surface:dUVdy": packets.TANGENTS,
    "Surface:LocalPosition": packets.LOCAL_POSITION,
    **{f"Surface:Local{axis}": packets.LOCAL_POSITION for axis in "XYZ"},
    "Surface:dLocaldx": packets.LOCAL_POSITION,
    "Surface:dLocaldy": packets.LOCAL_POSITION,
    "Surface:VertexColor": packets.VERTEX_COLOR,
    **{f"Surface:{field}": packets.VERTEX_EXTRAS for field in ("VertexAlpha", "UV2", "dUV2dx", "dUV2dy")},
    "Surface:PartId": packets.PART,
}
_OF_A_HIT = ("Surface:", "Traced Ray:", "Image:")
_DERIVATIVES = {name for names in DERIVATIVES.values() for name in names}


class HitDetails(NamedTuple):
    """Flags for each binding's hits; for the camera's hits besides; and all that the geometry must offer."""

    by_binding: np.ndarray
    at_root: int
    described: int


def _flags(channels: Iterable[str]) -> int:
    """A ray's parent and the image passes know its channels by other names."""
    names = {f"Surface:{name.partition(':')[2]}" for name in channels if name.startswith(_OF_A_HIT)}
    return sum({_DETAILS.get(name, 0) for name in names}) | DIFFERENTIALS * bool(names & _DERIVATIVES)


def hit_details(program: Program, shading: Shading, outputs: Outputs) -> HitDetails:
    def read_by(recipe: Recipe) -> int:
        kernels = (program.kernels[number] for number in program.slots[recipe] if number in program.kernels)
        return _flags(name for kernel in kernels for name in kernel.reads if name.startswith("Surface:"))

    live = _flags(program.live)
    flags = np.zeros(len(shading.bindings), np.int32)
    if live:
        by_recipe = {recipe: read_by(recipe) for recipe in program.slots}
        flags[:] = [by_recipe[binding.recipe] for binding in shading.bindings]
        # A mix's sides shade copies of its hit.
        flags[list(shading.mixes)] = np.bitwise_or.reduce(flags)
        # Lights, media, parent rays and the debugger may look at a hit on any material.
        flags |= np.bitwise_or.reduce(flags[shading.surface_count :]) | _flags(
            [
                *program.read_in(Stage.VOLUME),
                *(name for name in program.live if name.startswith("Traced Ray:")),
                *set(outputs.shader_channels) - set(outputs.root_channels),
            ]
        )
    at_root = _flags([*outputs.root_channels, *program.read_in(Stage.IMAGE_PROCESSING)])
    return HitDetails(flags, at_root, live & packets.EVERY_DETAIL)
