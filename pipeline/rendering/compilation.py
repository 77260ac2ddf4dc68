"""Scene compilation: resolves the meshes, shaders and images that a scene names, then compiles its kernels.

Each stage records its errors and the next goes on with what is left, so one pass finds them all.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from time import perf_counter

from pipeline.geometry import Geometry, bvh_builder, closest, flatten, occluded
from pipeline.geometry.brute_force import MOST_PRIMITIVES
from pipeline.rendering.aovs import Outputs, watched_entries
from pipeline.rendering.recording import Recording
from pipeline.rendering.scene_images import SceneTextures, load_textures
from pipeline.rendering.scene_shading import Shading
from pipeline.rendering.threads import usable_threads
from pipeline.scene.salvage import InvalidScene
from pipeline.scene.schema import Scene
from pipeline.scheduler.scene_queries import find_constants
from vsl.diagnostics import Diagnostic, UserError
from vsl.types import Stage


class ResolvedScene:
    """A scene with its files read and its materials bound. With `errors`, only `shading` can be used.

    Pass an earlier `geometry` if the objects have not changed, and the `errors` of earlier stages.
    """

    def __init__(
        self,
        scene: Scene,
        geometry: Geometry | None = None,
        errors: Iterable[Diagnostic] = (),
        watched: Collection[str] | None = (),
    ) -> None:
        self.scene, self.errors = scene, list(errors)
        started, shapes = perf_counter(), None
        with self._gathering(), scene.locating_meshes():
            shapes = geometry or flatten(scene.objects)
            self.shapes = shapes
        self.flatten_seconds = perf_counter() - started
        if shapes:
            self._on_flattened()
            surfaces, owners = shapes.bindings, list(shapes.binding_objects)
        else:
            surfaces = [getattr(shape, "material", None) for shape in scene.objects]
            owners = list(range(len(surfaces)))
        try:
            self.shading = Shading(scene, surfaces, owners, watched)
        except UserError as fault:
            raise UserError(*self.errors, *fault.diagnostics) from None
        self.errors += self.shading.errors
        with self._gathering():
            self.textures: SceneTextures = load_textures(scene, self.shading.textures)

    def _on_flattened(self) -> None:
        """Called before the shaders are read."""

    @contextmanager
    def _gathering(self) -> Iterator[None]:
        try:
            yield
        except UserError as fault:
            self.errors += fault.diagnostics

    def all_errors(self) -> list[Diagnostic]:
        """For a scene that will not be compiled: adds the errors that the compiler would have met."""
        return list({str(each): each for each in (*self.errors, *self.shading.graph_errors())}.values())


class CompiledScene(ResolvedScene):
    """A resolved scene with its kernels. Raises all of the scene's errors together."""

    def __init__(self, scene: Scene, recording: Recording, geometry: Geometry | None = None) -> None:
        started = perf_counter()
        # Every render needs these, and LLVM can make them while the meshes are read.
        for routine in (bvh_builder.work, find_constants):
            routine.code()
        super().__init__(scene, geometry, watched=watched_entries(recording))
        if self.errors:
            raise UserError(*self.all_errors())
        self.recording = recording
        self.outputs = Outputs(recording, self.shading.declarations, scene.render.transparent)
        events = recording.listener is not None
        self.program = self.shading.program(self.outputs.shader_channels, self.shapes.fields, events)
        self.field_calls = self.shading.field_calls(self.program, self.shapes.fields)
        self.outputs.feed_passes(self.program.read_in(Stage.IMAGE_PROCESSING))
        flattening = self.flatten_seconds
        self.seconds = {"compile": perf_counter() - started - flattening, "build": flattening}

    def _on_flattened(self) -> None:
        """Gives LLVM work for as long as the shaders are parsed.

        A small scene waits for its build, which adds brute force to its features and so needs other code.
        """
        if isinstance(self.shapes, Geometry) or len(self.shapes.primitives) > MOST_PRIMITIVES:
            self.begin_ray_queries()

    def begin_ray_queries(self) -> None:
        for routine in (closest, occluded) if self.scene.lights else (closest,):
            routine.code(features=self.shapes.features)

    def build_geometry(self, threads: int | None) -> Geometry:
        """Builds the BVH, unless that is done."""
        if not isinstance(self.shapes, Geometry):
            started = perf_counter()
            self.shapes = Geometry(self.shapes, usable_threads(threads))
            self.seconds["build"] += perf_counter() - started
        return self.shapes


def with_shader_errors(invalid: InvalidScene) -> UserError:
    """Carries on past a scene's validation errors, through the stages that have not run yet."""
    return UserError(*ResolvedScene(invalid.salvaged(), errors=invalid.diagnostics).all_errors())
