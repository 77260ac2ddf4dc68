"""Feature detection: which of the scheduler's optional work a scene needs."""

import math
from collections.abc import Iterable

import numpy as np

from pipeline.geometry import Geometry
from pipeline.geometry.clearance import fineness
from pipeline.geometry.flattened import Flattened, kinds_of
from pipeline.graph.program import Program
from pipeline.rendering.light_records import MOST_VISITED_LIGHTS, tree_lights
from pipeline.rendering.material_constants import MaterialConstants
from pipeline.scene.lights import AreaLight, PointLight, SpotLight
from pipeline.scene.schema import Scene
from pipeline.scheduler.world import LightRecord, Mode, Need, Trait
from pipeline.shapes.pieces import PrimitiveKind
from vsl.channels import DERIVATIVES
from vsl.lanes import WIDTH
from vsl.types import Stage

# With fewer primitives, mirrors are large and keep their reflections coherent, and strays are cheap.
_MANY_PRIMITIVES = 300
# For each primitive. Measuring a triangle's clearance takes as long as it saves on about a hundred rays.
_SAMPLES_FOR_CLEARANCE = 128
_FINE_MESH = 500
_RAY_CHANNELS = {
    f"Traced Ray:{field}" for field in ("Origin", "Direction", "MaxDistance", "HitLighting", "Stop")
}


def sky_lights_all(scene: Scene) -> bool:
    """Whether the sky lights surfaces that have no BSDF."""
    environment = scene.environment
    return environment.image is not None if environment.light is None else environment.light


def has_sky_light(scene: Scene, program: Program, constants: MaterialConstants) -> bool:
    environment = scene.environment
    is_dark = environment.material is None and not (
        environment.intensity and (environment.image is not None or any(environment.color))
    )
    scatters = constants.any_has(Trait.SCATTERS | Trait.MEASURES_SHADOW) or bool(
        constants.scatters_inside.any()
    )
    takes_light = program.has_color or constants.any_has(Trait.OWN_ILLUMINATION)
    is_wanted = scatters or (takes_light and sky_lights_all(scene))
    return not is_dark and environment.light is not False and is_wanted


def mode_of(
    scene: Scene,
    program: Program,
    constants: MaterialConstants,
    geometry: Geometry,
    has_emitters: bool,
    capture: bool,
    events: bool,
) -> Mode:
    opacity, scattering = constants.any_has(Trait.HAS_HOLES), bool(constants.scatters_inside.any())
    # Shadow rays fork at a mix as they do at a partly opaque surface.
    opacity |= bool(constants.has_volume.any()) and any(recipe.sides for recipe in program.slots)
    # A clear sheet needs media only to find the surface that it lies on. One with its own ratio opts out.
    has_sheets = constants.is_clear.any() and "Surface:Eta" not in program.writes
    media = bool(opacity or has_sheets or constants.refracts.any() or constants.has_volume.any())
    light_tree = len(tree_lights(scene.lights)) > MOST_VISITED_LIGHTS
    sampling = (
        constants.any_has(Trait.SCATTERS | Trait.MEASURES_SHADOW)
        or any(light.has_size for light in scene.lights)
        or any((scattering, light_tree, has_emitters, has_sky_light(scene, program, constants)))
    )
    mode = Mode(media, capture, events, has_caustics(scene), sampling, light_tree, opacity, scattering)
    # The other two have the queue already, and need not be compiled twice.
    is_intricate = len(geometry.flat.primitives) >= _MANY_PRIMITIVES and not (sampling or media)
    return mode._replace(mirrors=is_intricate and bool(constants.reflects.any()))


def has_caustics(scene: Scene) -> bool:
    return scene.render.caustics and not all(isinstance(light, AreaLight) for light in scene.lights)


def _needs_lens(scene: Scene, program: Program, recorded: Iterable[str]) -> bool:
    """The default camera names the channel, but a pinhole never gets to it."""
    is_pinhole = scene.camera.material is None and scene.camera.aperture == 0
    stages = (stage for stage in Stage if not (is_pinhole and stage is Stage.CAMERA))
    return "Camera:Lens" in {*program.read_in(*stages), *recorded}


def _may_light_solids(scene: Scene, constants: MaterialConstants, geometry: Geometry) -> bool:
    """Whether a listed light may lie inside an opaque object that scatters, like a flame in wax."""
    count = len(geometry.bindings)
    sealed = np.flatnonzero(constants.scatters_inside[:count] & constants.is_opaque[:count])
    places = [light.corner for light in scene.lights if isinstance(light, AreaLight)]
    places += [light.position for light in scene.lights if isinstance(light, PointLight | SpotLight)]
    if not (len(sealed) and places):
        return False
    low, high = geometry.bounds_of(sealed)
    return bool(((low <= places) & (places <= high)).all(axis=1).any())


def _clearance_pays(scene: Scene, constants: MaterialConstants, flat: Flattened) -> bool:
    """In a fine glass mesh, ray after ray leaves a small triangle. Elsewhere it costs about what it saves."""
    settings, placed = scene.render, flat.primitives[flat.tree_starts[-2] :]
    # Motion blur poses the scene anew for each sample.
    samples = math.prod(settings.output_size) * (1 if settings.shutter else settings.samples)
    # On a GPU, the lane that measures a triangle would hold up the rest.
    if WIDTH == 1 or samples < _SAMPLES_FOR_CLEARANCE * len(placed):
        return False
    is_glass = (kinds_of(placed) == PrimitiveKind.TRIANGLE) & constants.refracts[placed["binding"]]
    return fineness(placed["values"][is_glass, :9].reshape(-1, 3, 3)) >= _FINE_MESH


def needs_of(
    scene: Scene,
    program: Program,
    constants: MaterialConstants,
    mode: Mode,
    recorded: Iterable[str],
    geometry: Geometry,
) -> Need:
    settings, writes = scene.render, program.writes
    has_own_camera = scene.camera.material is not None
    lens = _needs_lens(scene, program, recorded)
    has_smooth_meshes, has_lights = geometry.features.smooth, bool(scene.lights) or mode.sampling
    is_random = lens or mode.sampling or not program.builtins.isdisjoint({"random", "random2"})
    casts = not writes.isdisjoint({"Surface:Reflection", "Surface:Transparency"})
    roulette = settings.threshold is None and (casts or mode.sampling or "trace" in program.builtins)
    light_fields = {f"Light:{field.capitalize()}" for field in LightRecord.offsets}
    derivatives = any(name in program.live for names in DERIVATIVES.values() for name in names)
    footprint = derivatives or "Surface:Footprint" in program.live
    wanted = {
        Need.RANDOM: is_random,
        Need.SEEDS: is_random or roulette or mode.opacity or mode.compositing,
        Need.ROULETTE: roulette,
        Need.STRAYS_WAIT: is_random and len(geometry.flat.primitives) >= _MANY_PRIMITIVES,
        Need.CLEARANCE: _clearance_pays(scene, constants, geometry.flat),
        Need.LENS: lens,
        Need.EMISSION: bool((constants.radiance != 0).any()),
        Need.SKY_LIGHT: has_sky_light(scene, program, constants),
        Need.SKY_LIGHTS_ALL: sky_lights_all(scene),
        Need.LIGHT_RECORDS: bool(
            light_fields & program.read_in(Stage.SURFACE_FILTERING, Stage.SURFACE_ILLUMINATION)
        ),
        Need.LIGHTS_IN_SOLIDS: _may_light_solids(scene, constants, geometry),
        Need.SUPPLIED_LIGHT: "Traced Ray:Illumination" in writes,
        Need.RAY_CHANNELS: mode.capture
        or mode.events
        or "trace" in program.builtins
        or not _RAY_CHANNELS.isdisjoint({*writes, *program.read_in(*Stage)}),
        Need.FOOTPRINT: footprint,
        Need.CAMERA_CONE: footprint and has_own_camera,
        Need.DERIVATIVES: derivatives,
        Need.AMBIENT: any(settings.ambient),
        Need.LOCAL: "Surface:Local" in writes,
        Need.TRANSLUCENCY: "Surface:Translucent" in writes or constants.any_has(Trait.SCATTERS),
        Need.SECONDARY_RAYS: casts,
        Need.KIND_LIMITS: (settings.reflection_depth, settings.refraction_depth) != (None, None),
        Need.SMOOTH_CORRECTIONS: settings.smooth_corrections
        and (has_smooth_meshes or "Surface:Normal" in writes),
        Need.SHADOW_LIFT: settings.smooth_corrections and has_smooth_meshes and has_lights,
        Need.SHADOWS: has_lights,
        Need.TOUCHING: mode.media and max(geometry.object_count, len(geometry.bindings)) > 1,
        Need.VOLUMES: bool(constants.has_volume.any()),
        Need.MOVING_ORIGIN: has_own_camera or scene.camera.near > 0,
    }
    return Need(sum(need for need, is_wanted in wanted.items() if is_wanted))
