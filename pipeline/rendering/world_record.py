"""The World record: packs all that the scheduler knows of a scene into native memory."""

import itertools
import math
from typing import Any

import numpy as np

from pipeline.graph.program import Program
from pipeline.rendering.aovs import Outputs
from pipeline.rendering.copy_lists import Moves
from pipeline.rendering.light_records import light_records
from pipeline.rendering.recording import Recording
from pipeline.rendering.scene_shading import Shading
from pipeline.scene.schema import Scene
from pipeline.scene.settings import DEFAULT_DEPTH, DEFAULT_THRESHOLD, MOST_DEPTH
from pipeline.scheduler import recursion
from pipeline.scheduler.debug_events import AFTER_ALL, LISTENER
from pipeline.scheduler.runaway import MOST_MEDIA
from pipeline.scheduler.world import VARIES, LightRecord, Mode, World
from vsl.lanes import address

_NO_KIND = -1
_LEAST_FILTER_WIDTH = 0.25


def _farthest(place: Any, bounds: np.ndarray) -> float:
    return math.hypot(*np.nan_to_num(np.abs(np.subtract(bounds, place)), posinf=0).max(axis=0))


def reach_from(place: Any, scale: float, bounds: np.ndarray) -> float:
    """Further than any object. Planes have no bounds; the scale of what is in view stands in for them."""
    return max(4 * _farthest(place, bounds), 100 * scale)


class WorldRecord:
    """The record, and the arrays that it points to."""

    def __init__(self) -> None:
        self.array = World.allocate()
        self.fields = self.array[0]
        self._kept: list[Any] = []
        self.side_spacing = 0
        # The rows that are filled once in each frame, since nothing changes them.
        self.presets: Moves = []
        self.lights, self.frames_per_level, self.most_media = LightRecord.allocate(0), 1, 1

    def set_mode(self, mode: Mode) -> None:
        self.most_media = MOST_MEDIA if mode.media else 1
        # A layer behind a partly opaque surface takes a frame of its own at each depth.
        self.frames_per_level = 1 + mode.opacity
        if self._shading.mixes:
            from pipeline.rendering.mix_records import link_mixes

            # A side's rays start up to a whole frame further on.
            self.frames_per_level *= 2
            link_mixes(self._shading, self._program, mode, self._tables, self.keep)
            self._point_at_tables()
        self.fields["trace"] = recursion.trace.address(mode=mode)
        self.fields["cast"] = recursion.cast.address(mode=mode)

    @property
    def kernels(self) -> np.ndarray:
        """Their addresses, by number."""
        return self._tables["kernels"]

    def keep(self, array: np.ndarray) -> int:
        """The address of an array, which now lives as long as the record."""
        self._kept.append(array)
        return address(array)

    def update(self, **values: Any) -> None:
        for name, value in values.items():
            self.fields[name] = value

    def set_shaders(self, shading: Shading, program: Program) -> None:
        slots = np.array([program.slots[binding.recipe] for binding in shading.bindings], np.int32)
        words = self.keep(
            np.frombuffer(bytearray().join(binding.parameters for binding in shading.bindings), np.uint8)
        )
        starts = itertools.accumulate(
            (len(binding.parameters) for binding in shading.bindings), initial=words
        )
        self._shading, self._program = shading, program
        self.side_spacing = program.layout.side_spacing
        self._tables: dict[str, np.ndarray] = {
            "kernels": np.array([0, *(kernel.address() for kernel in program.kernels.values())], np.uint64),
            "slots": slots,
            "parameters": np.fromiter(starts, np.uint64),
        }
        self._point_at_tables()
        self.update(
            camera_binding=shading.camera,
            background_binding=shading.environment,
            medium_binding=shading.medium,
        )

    def _point_at_tables(self) -> None:
        surfaces = self._tables["slots"][: max(self._shading.surface_count, 1)]
        self.update(**{name: self.keep(table) for name, table in self._tables.items()})
        self.update(common=np.where((surfaces == surfaces[0]).all(axis=0), surfaces[0], VARIES))

    def set_traits(self, traits: np.ndarray) -> None:
        varying = np.bitwise_or.reduce(traits[: self._shading.surface_count] ^ traits[0])
        self.update(traits=self.keep(traits), varying_traits=varying)

    def set_moves(self, lists: dict[str, Moves]) -> None:
        for name, moves in lists.items():
            self.fields[name] = (self.keep(np.array(moves, np.int32)), len(moves))

    def set_recording(self, recording: Recording, outputs: Outputs) -> None:
        self.update(
            capture_slots=self.keep(np.array(outputs.capture_slots, np.int32)),
            capturing_slots=sum({1 << slot - AFTER_ALL for slot in outputs.capture_slots}),
            first_ray_slot=outputs.first_ray_slot,
            capture_path=self.keep(np.array([*recording.path, _NO_KIND], np.int32)),
            capture_path_length=len(recording.path),
        )
        if recording.listener is not None:
            callback, self.fields["listener"] = LISTENER.to_python(recording.listener)
            self._kept.append(callback)

    def set_scene(self, scene: Scene, shading: Shading, bounds: np.ndarray) -> None:
        settings, camera = scene.render, scene.camera
        forward, right, up = camera.basis()
        view = {
            "size": settings.size,
            "position": camera.position,
            "forward": forward,
            "right": right,
            "up": up,
            "pitch": camera.pitch(settings.size),
            "near": camera.near,
            "aperture": camera.aperture,
            "focus": camera.focus_distance(),
            "time": (settings.frame - 1 + scene.subframe) / settings.fps,
            "frame": settings.frame,
            "transparent": -settings.transparent,
        }
        for name, value in view.items():
            self.fields["view"][name] = value
        self.lights = light_records(scene.lights, shading.lights)
        lamps = self.lights[self.lights["falloff"] != 0][:-1]
        to_lamps = np.linalg.norm(lamps["position"].astype(float) - camera.position, axis=1).max(initial=0)
        to_target = math.dist(camera.position, camera.look_at)
        self.update(
            lights=address(self.lights),
            light_count=len(scene.lights),
            ambient=settings.ambient,
            background=np.multiply(scene.environment.color, scene.environment.intensity),
            depth=settings.deepest,
            soft_depth=settings.depth or DEFAULT_DEPTH,
            volume_depth=settings.volume_depth,
            volume_steps=settings.volume_steps,
            scattering_radius=min(max(_farthest(camera.position, bounds), 2 * to_lamps, 2 * to_target), 1e18),
            reflection_depth=MOST_DEPTH if settings.reflection_depth is None else settings.reflection_depth,
            refraction_depth=MOST_DEPTH if settings.refraction_depth is None else settings.refraction_depth,
            threshold=DEFAULT_THRESHOLD if settings.threshold is None else settings.threshold,
            clamp=settings.clamp or 0,
            seed=settings.seed,
            filter_width=max(settings.samples**-0.5, _LEAST_FILTER_WIDTH),
            reach=reach_from(camera.position, to_target, bounds),
        )
