"""Digests of what the tables depend on, so that a later render can tell whether they still hold.

Shaders, values and images are compared by content. Meshes are not: tables are kept with their geometry.
"""

import hashlib
import pickle
from collections.abc import Iterable
from typing import Any

import numpy as np

from pipeline.graph.program import Kernel
from pipeline.rendering.bake.bakeable import Bakeable
from vsl.lanes.allocations import POINTER
from vsl.types import Stage

_CLOCK = {"Scene:Time": "time", "Scene:Frame": "frame"}
_NOT_OF_THE_SCENE = ("view", "filter_width", "stop", "baked", "reach", "scattering_radius")


def _without_pointers(value: Any, left_out: Iterable[str] = ()) -> Any:
    if value.dtype.names:
        return [_without_pointers(value[name]) for name in value.dtype.names if name not in left_out]
    return np.ascontiguousarray(value != 0 if value.dtype == POINTER else value)


def digest(*parts: Any) -> bytes:
    hasher = hashlib.sha256()
    pickler = pickle.Pickler(_Sink(hasher), 5)
    # Without the memo, the bytes do not depend on which equal objects are the same one.
    pickler.fast = True
    pickler.dump(parts)
    return hasher.digest()


class _Sink:
    def __init__(self, hasher: Any) -> None:
        self.write = hasher.update


def _kernels_of(engine: Bakeable, binding: int) -> list[Kernel | None]:
    program = engine.program
    return [program.kernels.get(number) for number in program.slots[engine.shading.bindings[binding].recipe]]


def _material(engine: Bakeable, binding: int) -> tuple[Any, ...]:
    codes = [kernel and kernel.code.digest for kernel in _kernels_of(engine, binding)]
    return codes, engine.shading.bindings[binding].parameters


def view_digest(engine: Bakeable) -> bytes:
    """The camera, and the picture's size and samples."""
    view = _without_pointers(engine.world.fields["view"], _CLOCK.values())
    return digest(view, _material(engine, engine.shading.camera), engine.scene.render.samples)


def _met_bindings(engine: Bakeable) -> list[int]:
    shading = engine.shading
    return sorted({*range(len(shading.bindings))} - {shading.camera, *shading.post})


def _frame_inputs(engine: Bakeable) -> tuple[list[str], bool]:
    """The fields of the clock that shaders read, and whether what a ray meets depends on the camera."""
    program = engine.program
    kernels = [program.kernels[number] for number in program.field_kernels]
    kernels += [each for binding in _met_bindings(engine) for each in _kernels_of(engine, binding) if each]
    reads = program.read_in(*{*Stage} - {Stage.CAMERA, Stage.IMAGE_PROCESSING})
    reads = reads.union(*(kernel.reads for kernel in kernels))
    clock = [field for name, field in _CLOCK.items() if name in program.live | reads]
    # Endless media scatter within a ball around the camera.
    return clock, engine.mode.scattering_media or any(name.startswith("Camera:") for name in reads)


def follows_the_frame(engine: Bakeable) -> bool:
    """Whether every table must be baked again in each frame, though only the camera moves."""
    return engine.mode.caustics or any(_frame_inputs(engine))


def scene_digest(engine: Bakeable) -> bytes:
    """All else that a ray can meet. The camera and the clock count only if a shader reads them."""
    shading, program, fields = engine.shading, engine.program, engine.world.fields
    clock, follows_camera = _frame_inputs(engine)
    return digest(
        engine.scene.objects,
        engine.scene.bake,
        engine.mode,
        sorted(engine.lookups),
        shading.mixes,
        [_material(engine, binding) for binding in _met_bindings(engine)],
        [program.kernels[number].code.digest for number in program.field_kernels],
        [_without_pointers(array) for array in (engine.world.lights, *engine.textures.arrays)],
        _without_pointers(fields, _NOT_OF_THE_SCENE),
        [fields["view"][field] for field in clock],
        fields["view"]["transparent"],
        follows_camera and (view_digest(engine), fields["scattering_radius"]),
    )
