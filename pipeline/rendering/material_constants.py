"""What each binding's values make of its material: whether it glows, refracts, has holes or fills a volume.

So a material that could do all of these pays only for what its values ask for.
"""

from typing import NamedTuple

import numpy as np

from pipeline.graph.program import Program
from pipeline.graph.recipes import AFTER_PROPERTIES
from pipeline.rendering.scene_shading import Shading
from pipeline.scheduler.scene_queries import BAKED_LOOKUPS, SETS_RAY_CHANNEL, WITH_RAY_CHANNELS
from pipeline.scheduler.world import SLOTS, Trait
from vsl.types import Stage

OF_A_BSDF = (Stage.SURFACE_SCATTERING, Stage.SCATTER_SAMPLING)
# An empty shader in one of these stages has no kernel, yet is not the default.
_WITH_DEFAULTS = (Stage.SURFACE_FILTERING, Stage.SURFACE_ILLUMINATION, Stage.SECONDARY_RAY)


class MaterialConstants(NamedTuple):
    """Arrays with an element for each binding. `radiance` is NaN where it varies over the surface."""

    radiance: np.ndarray
    is_opaque: np.ndarray
    is_clear: np.ndarray
    reflects: np.ndarray
    refracts: np.ndarray
    has_volume: np.ndarray
    scatters_inside: np.ndarray
    traits: np.ndarray
    # The baked lookups that any binding may read.
    lookups: frozenset[str]

    def any_has(self, trait: Trait) -> bool:
        return bool((self.traits & trait).any())


def material_constants(found: np.ndarray, shading: Shading, program: Program) -> MaterialConstants:
    """`found` holds what `find_constants` gave for each binding."""
    slots = np.array([program.slots[binding.recipe] for binding in shading.bindings])

    def has_own(stage: Stage) -> np.ndarray:
        return (slots[:, SLOTS[stage]] != program.default_kernels.get(stage, 0)) & (
            slots[:, SLOTS[stage]] != 0
        )

    def has_default(stage: Stage) -> np.ndarray:
        return slots[:, SLOTS[stage]] == program.default_kernels.get(
            stage, -1 if stage in _WITH_DEFAULTS else 0
        )

    def is_set(field: str) -> np.ndarray:
        return (found[field] != 0).reshape(len(found), -1).any(axis=1)

    marching = [number for number, kernel in program.kernels.items() if "Volume:Position" in kernel.reads]
    scattering = [
        number for number, kernel in program.kernels.items() if "Volume:Scattering" in kernel.writes
    ]
    volumes, has_holes = slots[:, SLOTS[Stage.VOLUME]], ~(found["opacity"] >= 1)
    traits = {
        Trait.SCATTERS: has_own(Stage.SURFACE_SCATTERING) | has_own(Stage.SCATTER_SAMPLING),
        Trait.OWN_ILLUMINATION: has_own(Stage.SURFACE_ILLUMINATION),
        Trait.TERMINATES: has_own(Stage.RAY_TERMINATION),
        Trait.PASSIVE: np.all([has_default(stage) for stage in AFTER_PROPERTIES], axis=0),
        Trait.ONLY_ADDS_RAYS: has_default(Stage.SECONDARY_RAY) & has_default(Stage.SURFACE_FINISHING),
        Trait.HAS_HOLES: has_holes,
        Trait.OWN_VOLUME: volumes != program.default_kernels.get(Stage.VOLUME, -1),
        Trait.HETEROGENEOUS: np.isin(volumes, marching),
    }
    with np.errstate(all="ignore"):
        radiance = found["emission"] * found["local"] * np.clip(found["opacity"], 0, 1)[:, None]
    radiance[np.isnan(radiance).any(axis=1)] = np.nan
    radiance[~is_set("emission")] = 0
    reached = int(np.bitwise_or.reduce(found["lookups"]))
    reached >>= WITH_RAY_CHANNELS if reached & SETS_RAY_CHANNEL else 0
    constants = MaterialConstants(
        radiance,
        has_default(Stage.SURFACE_FILTERING) & ~is_set("transparency") & ~has_holes,
        is_set("transparency"),
        is_set("reflection"),
        is_set("refraction"),
        is_set("absorption") | is_set("scattering") | has_own(Stage.VOLUME),
        is_set("scattering") | np.isin(volumes, scattering) | np.isin(volumes, marching),
        np.array(sum(trait * has for trait, has in traits.items()), np.int32),
        program.builtins & {name for name, bit in BAKED_LOOKUPS.items() if reached & bit},
    )
    if shading.mixes:
        may_share = sides_that_may_share(shading, program)
        for number, sides in shading.mixes.items():
            _unite(constants, number, slice(sides.start, sides.stop), may_share)
    return constants


def sides_that_may_share(shading: Shading, program: Program) -> np.ndarray:
    """The bindings with a BSDF and no shader for its light or its ray. In a mix, these share one ray."""
    slots = np.array([program.slots[binding.recipe] for binding in shading.bindings])
    is_plain = [
        slots[:, SLOTS[stage]] == program.default_kernels.get(stage, 0)
        for stage in AFTER_PROPERTIES
        if stage not in (*OF_A_BSDF, Stage.SURFACE_FILTERING)
    ]
    return np.all([*is_plain, *(slots[:, SLOTS[stage]] != 0 for stage in OF_A_BSDF)], axis=0)


def _unite(constants: MaterialConstants, mix: int, sides: slice, may_share: np.ndarray) -> None:
    """A mix may do whatever any of its sides does."""
    constants.radiance[mix] = np.nan if (constants.radiance[sides] != 0).any() else 0
    constants.is_opaque[mix] = constants.is_opaque[sides].all()
    for name in ("is_clear", "reflects", "refracts", "has_volume", "scatters_inside"):
        flags = getattr(constants, name)
        flags[mix] = flags[sides].any()
    holes = np.bitwise_or.reduce(constants.traits[sides]) & Trait.HAS_HOLES
    own = constants.traits[mix] & ~int(Trait.PASSIVE | Trait.ONLY_ADDS_RAYS)
    constants.traits[mix] = own | holes | Trait.MIXED | Trait.SCATTERS * may_share[sides].any()
