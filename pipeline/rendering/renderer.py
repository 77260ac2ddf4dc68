"""The renderer: a compiled scene and its BVH, linked to the scheduler and ready to bake and to trace."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter

import numpy as np

from pipeline.geometry import Geometry
from pipeline.geometry.clearance import clearance
from pipeline.geometry.packets import SHADING_TANGENTS
from pipeline.geometry.primitives.distance_field import closure_address
from pipeline.geometry.shared_faces import is_shared_face
from pipeline.rendering.compilation import CompiledScene
from pipeline.rendering.compositing_jobs import jobs_of, stops_shadow_rays, with_compositing_traits
from pipeline.rendering.copy_lists import row_moves
from pipeline.rendering.cryptomatte import Mattes
from pipeline.rendering.emitter_records import emissive_primitives
from pipeline.rendering.features import mode_of, needs_of
from pipeline.rendering.film import FilmRecord, Window, begin_film_routines
from pipeline.rendering.hit_details import hit_details
from pipeline.rendering.light_buffers import LightBuffers
from pipeline.rendering.light_sampling import set_emitters, set_listed_lights, set_sky
from pipeline.rendering.material_constants import MaterialConstants, material_constants
from pipeline.rendering.recording import Recording
from pipeline.rendering.runaway_errors import explain
from pipeline.rendering.threads import Worker, run_together, stack_for, usable_threads
from pipeline.rendering.tiles import Rendered, TileJob
from pipeline.rendering.world_record import WorldRecord
from pipeline.scene.schema import Scene
from pipeline.scene.settings import MOST_SAMPLES
from pipeline.scheduler import recursion
from pipeline.scheduler.camera import measure_cone, sample_lens
from pipeline.scheduler.debug_events import ignore_event
from pipeline.scheduler.geometry_calls import routine_addresses
from pipeline.scheduler.image_loop import STATISTICS
from pipeline.scheduler.ray_differentials import compute_differentials
from pipeline.scheduler.scene_queries import Constants, find_constants
from pipeline.scheduler.tile_loop import render_tiles
from pipeline.scheduler.world import Need
from vsl.lanes import compiling_on
from vsl.types import Stage

# By the World's field.
_OPTIONAL = {
    "sample_lens": (Need.LENS, sample_lens),
    "measure_cone": (Need.CAMERA_CONE, measure_cone),
    "compute_differentials": (Need.DERIVATIVES, compute_differentials),
    "clearance": (Need.CLEARANCE, clearance),
}


class Renderer:
    """A plain scene is compiled first, for `recording`; it may reuse the `geometry` of the same objects."""

    # The most samples of a pixel that are traced in one go.
    longest_batch = MOST_SAMPLES
    # For motion blur: it renders a window in this renderer's place, within so many seconds.
    expose: "Callable[[Renderer, Window, float, Callable[[float], None] | None], Rendered] | None" = None

    def __init__(
        self,
        scene: Scene | CompiledScene,
        recording: Recording | None = None,
        threads: int | None = None,
        geometry: Geometry | None = None,
    ) -> None:
        with compiling_on(usable_threads(threads)):
            if isinstance(scene, Scene):
                scene = CompiledScene(scene, recording or Recording(), geometry)
            self._link(scene, threads)

    def _link(self, compiled: CompiledScene, threads: int | None) -> None:
        self.geometry = compiled.build_geometry(threads)
        started = perf_counter()
        compiled.begin_ray_queries()
        self.scene, self.recording, self.outputs = compiled.scene, compiled.recording, compiled.outputs
        self.shading, self.program, self.textures = compiled.shading, compiled.program, compiled.textures
        self._stack = stack_for(self.program, 0)
        self.world = self._link_shaders()
        self.geometry.set_fields(
            [
                closure_address(self.program.kernels[number].address(), values)
                for number, values in compiled.field_calls
            ]
        )
        constants = self._find_constants()
        emitters = emissive_primitives(self.geometry.flat, constants)
        events = self.recording.listener is not None
        self.mode = mode_of(
            self.scene,
            self.program,
            constants,
            self.geometry,
            len(emitters) > 0,
            self.outputs.needs_capture,
            events,
        )
        jobs = jobs_of(self.scene, self.program, constants, self.outputs)
        self.mode, self.world.fields["jobs"] = self.mode._replace(compositing=bool(jobs)), jobs
        # Each routine is asked for as soon as its options are known, so that LLVM is kept busy.
        for routine in (recursion.trace, recursion.cast, render_tiles):
            routine.code(mode=self.mode)
        begin_film_routines(self.scene.render, self.outputs.recorded)
        self.mattes = Mattes(self.outputs.mattes, self.geometry)
        self._link_scheduler(constants)
        self._stack = stack_for(self.program, self.scene.render.deepest * self.world.frames_per_level)
        self.threads = usable_threads(threads, self._stack)
        self.render_tiles = render_tiles.native(mode=self.mode)
        linked = perf_counter()
        if self.mode.sampling:
            self._prepare_lights(constants, emitters)
        self.light_buffers = LightBuffers(self.geometry, self.world.lights[:-2])
        self.lookups = constants.lookups
        self.needs_bake = self.mode.caustics or bool(self.lookups)
        self._baking = threading.Lock()
        self.seconds = dict(compiled.seconds)
        self.seconds["compile"] += linked - started
        self.seconds["build"] += perf_counter() - linked

    def bake(self) -> None:
        """Fills the baked lookups and traces the photons, if the scene has any and that is not done yet."""
        with self._baking:
            if self.needs_bake:
                from pipeline.rendering.bake.baker import bake

                started = perf_counter()
                bake(self)
                self.needs_bake, self.seconds["bake"] = False, perf_counter() - started

    def borrow_bake(self, lender: "Renderer") -> bool:
        """Reuses another renderer's baked tables, even if out of date. False if it baked other kinds."""
        own, lent = ((each.mode.caustics, each.lookups) for each in (self, lender))
        if own != lent or lender.needs_bake or type(lender) is not type(self):
            return False
        self.world.update(baked=lender.world.fields["baked"])
        # The lender owns the tables' memory.
        self.needs_bake, self._lender = False, lender
        return True

    def render_window(
        self,
        window: Window | None = None,
        samples: range | None = None,
        progress: Callable[[float], None] | None = None,
        machines: int = 1,
    ) -> Rendered:
        """The mean of some samples over part of the picture; by default, of all over the scene's region.

        The window gets its share of `render.seconds`, of which each of the `machines` has the whole.
        """
        self.bake()
        settings = self.scene.render
        window, samples = window or Window(*settings.window), samples or range(settings.samples)
        self.mattes.begin(window)
        return self.mattes.added_to(self._take_samples(window, samples, progress, machines))

    def _take_samples(
        self, window: Window, samples: range, progress: Callable[[float], None] | None, machines: int
    ) -> Rendered:
        settings, recorded = self.scene.render, self.outputs.recorded
        share = min(1, machines * math.prod(window.shape) / math.prod(settings.output_size))
        seconds = (settings.seconds or math.inf) * share
        if self.expose:
            return self.expose(self, window, seconds, progress)
        wanted = {*self.program.read_in(Stage.IMAGE_PROCESSING), *self.outputs.finished}
        if settings.stops_early or wanted & {*STATISTICS} or len(samples) > self.longest_batch:
            from pipeline.rendering.progressive import render_in_batches

            return render_in_batches(
                self.trace_film, settings, recorded, window, samples, seconds, progress, self.longest_batch
            )
        film = FilmRecord(window, samples, settings, recorded)
        return self.trace_film(film, lambda: False, lambda: progress(film.share_taken) if progress else None)

    def trace_film(self, film: FilmRecord, is_late: Callable[[], bool], tick: Callable[[], None]) -> Rendered:
        job = TileJob(film, self.render_tiles, lambda: self.is_cancelled or is_late(), self.light_buffers)
        workers = [Worker(self.world) for _ in range(min(self.threads, int(film.fields["tile_count"])))]
        self.mattes.attach(workers)
        self.run(workers, job.work, tick)
        return job.result(workers)

    def cancel(self) -> None:
        """From any thread. The work in hand ends soon, unfinished, and so does any that is started later."""
        self.world.fields["stop"] = 1

    @property
    def is_cancelled(self) -> bool:
        return bool(self.world.fields["stop"])

    def run(
        self,
        workers: Sequence[Worker],
        job: Callable[[Worker], None],
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """Runs native work on a thread for each worker, and raises any fault that a shader met."""
        run_together([partial(job, worker) for worker in workers], self.cancel, tick, self._stack)
        for worker in workers:
            if worker.fields["fault"]["reason"]:
                raise explain(worker.fields, self.shading, self.program)

    def _run_alone(self, job: Callable[[Worker], None]) -> None:
        self.run([Worker(self.world)], job)

    def _link_shaders(self) -> WorldRecord:
        """Enough of the world to run a kernel."""
        world = WorldRecord()
        world.set_shaders(self.shading, self.program)
        world.set_scene(self.scene, self.shading, self.geometry.bounds)
        world.update(**self.textures.fields, frame_size=self.outputs.frame_size, bvh=self.geometry.address)
        world.set_recording(self.recording, self.outputs)
        table = self.shading.object_values.table(self.program, self.geometry.flat.first_ids)
        world.set_moves({"object_moves": table.moves})
        world.update(object_words=world.keep(table.words), last_object=self.geometry.object_count)
        return world

    def _find_constants(self) -> MaterialConstants:
        found, native = Constants.allocate(len(self.shading.bindings)), find_constants.native()
        self._run_alone(lambda worker: native(worker.memory, found, len(found)))
        constants = material_constants(found, self.shading, self.program)
        return with_compositing_traits(constants, self.geometry, self.program, self.outputs, self.shading)

    def _link_scheduler(self, constants: MaterialConstants) -> None:
        world, geometry, program = self.world, self.geometry, self.program
        geometry.set_opaque(stops_shadow_rays(constants)[: self.shading.surface_count])
        needs = needs_of(self.scene, program, constants, self.mode, self.outputs.asked, geometry)
        if self.mode.media and geometry.has_shared_faces():
            needs |= Need.SHARED_FACES
            world.update(is_shared_face=is_shared_face.address(features=geometry.features, in_main_tree=True))
        details = hit_details(program, self.shading, self.outputs)
        if details.described & SHADING_TANGENTS:
            geometry.prepare_tangents()
        if Need.CLEARANCE in needs:
            geometry.prepare_clearances()
        optional = {name: routine for name, (need, routine) in _OPTIONAL.items() if need in needs}
        for routine in optional.values():
            routine.code()
        moves = row_moves(program, self.shading.declarations.channels, self.outputs, self.mode)
        world.presets = moves.pop("presets")
        world.set_moves(moves)
        world.set_traits(constants.traits)
        world.update(
            needs=needs,
            details=world.keep(details.by_binding),
            root_details=details.at_root,
            **routine_addresses(geometry.features, needs, details.described),
        )
        world.update(**{name: routine.address() for name, routine in optional.items()})
        world.set_mode(self.mode)

    def _prepare_lights(self, constants: MaterialConstants, emitters: np.ndarray) -> None:
        world = self.world
        set_listed_lights(world, self.scene.lights)
        # The debugger is to hear of the picture's rays alone.
        listener, world.fields["listener"] = world.fields["listener"], ignore_event.address()
        if len(emitters):
            set_emitters(world, self.geometry, emitters, constants, self.mode, self._run_alone)
        if world.fields["needs"] & Need.SKY_LIGHT:
            set_sky(world, self.scene.environment, self.textures.sky_size, self._run_alone)
        world.fields["listener"] = listener
