"""The scene as the integrator sees it: read-only records that Python fills."""

from enum import IntFlag, auto
from typing import Annotated, NamedTuple

from pipeline.textures.texture_record import Texture
from vsl.lanes import (
    Array,
    Bool,
    Float,
    Inline,
    Int,
    Pair,
    Pointer,
    Record,
    Vec,
)
from vsl.types import Stage

# A binding has a slot for each stage's kernel, and two for kernels that partial evaluation makes from them.
SLOTS = {stage: slot for slot, stage in enumerate(Stage)}
CONSTANTS_SLOT, GATHERING_SLOT = len(SLOTS), len(SLOTS) + 1
INITIALIZATION_SLOT = len(SLOTS) + 2
SLOT_COUNT = len(SLOTS) + 3
# What the kernel of CONSTANTS_SLOT finds.
CONSTANTS = frozenset(
    {
        *(f"Surface:{field}" for field in ("Opacity", "Emission", "Local")),
        *(f"Surface:{field}" for field in ("Reflection", "Transparency", "Refraction")),
        *("Volume:Absorption", "Volume:Scattering"),
    }
)
VARIES = -1


class Mode(NamedTuple):
    """What the scheduler is compiled for. Whatever is off costs nothing."""

    media: bool = False
    capture: bool = False
    events: bool = False
    caustics: bool = False
    # BSDFs, lights with a size, and the sky and emitters as lights.
    sampling: bool = False
    light_tree: bool = False
    opacity: bool = False
    scattering_media: bool = False
    # Any `Job`.
    compositing: bool = False
    # Reflections among many primitives, which are worth queueing.
    mirrors: bool = False


class Trait(IntFlag):
    """What the scheduler must know of a binding."""

    SCATTERS = auto()
    OWN_ILLUMINATION = auto()
    TERMINATES = auto()
    # It has no shader that runs after its properties.
    PASSIVE = auto()
    # It has the default `secondary ray`, and no `surface finishing`.
    ONLY_ADDS_RAYS = auto()
    HAS_HOLES = auto()
    OWN_VOLUME = auto()
    HETEROGENEOUS = auto()
    MIXED = auto()
    HIDDEN_CAMERA = auto()
    HIDDEN_SHADOW = auto()
    HIDDEN_SECONDARY = auto()
    # Its own shaders read Surface:Shadow, and it may shade another that does; anything reads it.
    # Only then is the last one set.
    CATCHES_SHADOWS = auto()
    MEASURES_SHADOW = auto()
    GLOWS = auto()


class Job(IntFlag):
    """Work for compositing. See `jobs`."""

    TRANSPARENT = auto()
    HIDING = auto()
    SHADOWS = auto()
    LIGHT_PATHS = auto()
    CLAMP = auto()
    ALBEDO = auto()
    IDS = auto()
    SHADOWS_OF_CATCHERS = auto()


class Need(IntFlag):
    """Work that only some scenes ask for."""

    RANDOM = auto()
    SEEDS = auto()
    ROULETTE = auto()
    LENS = auto()
    FOOTPRINT = auto()
    DERIVATIVES = auto()
    AMBIENT = auto()
    LOCAL = auto()
    TRANSLUCENCY = auto()
    SECONDARY_RAYS = auto()
    KIND_LIMITS = auto()
    SMOOTH_CORRECTIONS = auto()
    SHADOW_LIFT = auto()
    SHADOWS = auto()
    TOUCHING = auto()
    SHARED_FACES = auto()
    VOLUMES = auto()
    MOVING_ORIGIN = auto()
    CAMERA_CONE = auto()
    EMISSION = auto()
    SKY_LIGHT = auto()
    # The sky lights surfaces with no BSDF too.
    SKY_LIGHTS_ALL = auto()
    LIGHT_RECORDS = auto()
    LIGHTS_IN_SOLIDS = auto()
    SUPPLIED_LIGHT = auto()
    # Something reads or sets a channel of the Traced Ray that the scheduler could do without.
    RAY_CHANNELS = auto()
    # Rays that branch off at random wait in the queue. Where traversal is cheap, that would not pay.
    STRAYS_WAIT = auto()
    CLEARANCE = auto()


class RowMove(Record):
    """Offsets into frames. A move that has no source frame stores `source` itself."""

    source: Int
    target: Int


class RowMoves(Record):
    items: Array[RowMove]
    length: Int


class LightRecord(Record):
    """`position` is an area light's corner, and `u` and `v` are its edges.

    A distant light's `radius` is the sine of its angular radius.
    """

    position: Vec
    axis: Vec
    u: Vec
    v: Vec
    color: Vec
    cone: Pair
    versines: Pair
    area: Float
    radius: Float
    casts_photons: Bool
    distant: Bool
    falloff: Bool
    samples: Int
    binding: Int


class SkyTable(Record):
    """The arrays are null for a sky that is nearly even. See `sky_light`."""

    densities: Array[Float]
    row_cdf: Array[Float]
    column_cdfs: Array[Float]
    width: Int
    height: Int
    # The rows outside these are all 0.
    first_row: Int
    last_row: Int
    turns: Float
    # Of the samples at a hit that casts no scattered ray, the share that the table gets.
    share: Float


class View(Record):
    """Fields are named after the Camera and Scene channels that they hold."""

    size: Pair
    position: Vec
    forward: Vec
    right: Vec
    up: Vec
    pitch: Float
    near: Float
    aperture: Float
    focus: Float
    time: Float
    frame: Int
    transparent: Bool


class Baked(Record):
    """Tables that are filled before the picture. Each is null until then."""

    irradiance: Pointer
    reflection_probes: Pointer
    surface_cache: Pointer
    screen: Pointer
    sky: Pointer
    photon_maps: Pointer
    gather_photons: Pointer
    # The ball within which photons alone bring refracted light.
    photon_center: Vec
    photon_radius: Float


class World(Record):
    """What all threads read. A binding is a recipe with its parameters' values."""

    bvh: Pointer
    closest: Pointer
    occluded: Pointer
    touching: Pointer
    is_shared_face: Pointer
    describe: Pointer
    lift_shadows: Pointer
    # What is read of each binding's hits, and what is recorded of the camera's besides.
    details: Array[Int]
    root_details: Int
    trace: Pointer
    cast: Pointer
    # These are compiled only if there is a Need for them.
    sample_lens: Pointer
    measure_cone: Pointer
    compute_differentials: Pointer
    clearance: Pointer
    listener: Pointer
    # If not 0, the listener hears nothing of frames deeper than this.
    listened_depth: Int

    needs: Int
    jobs: Int
    stop: Int
    kernels: Array[Pointer]
    # A kernel's number for each binding and slot; and for each slot, what all surfaces have or VARIES.
    slots: Array[Int]
    common: Annotated[Array[Int], Inline(SLOT_COUNT)]
    parameters: Array[Pointer]
    traits: Array[Int]
    # Those that some surfaces have and others lack.
    varying_traits: Int
    camera_binding: Int
    background_binding: Int
    medium_binding: Int

    view: Annotated[View, Inline()]
    # The scene's, then one that stands for the sky and one for emitters.
    lights: Array[LightRecord]
    light_count: Int
    # Those that are not left to the light tree.
    visited_lights: Array[Int]
    visited_count: Int
    light_tree: Pointer
    area_light_tree: Pointer
    emitters: Pointer
    sample_emitters: Pointer
    emitter_density: Pointer
    # Null unless the scene has some, and an irradiance grid.
    small_emitters: Pointer
    sky: Annotated[SkyTable, Inline()]
    sample_sky: Pointer
    ambient: Vec
    background: Vec
    # Null unless the environment is an image, which `background` then scales.
    look_up_environment: Pointer
    panorama: Texture
    panorama_turns: Float
    textures: Array[Texture]
    # The part of a pixel's width that one sample filters over.
    filter_width: Float
    depth: Int
    # The default depth, which only some rays may pass; else the same as `depth`.
    soft_depth: Int
    volume_depth: Int
    volume_steps: Int
    scattering_radius: Float
    reflection_depth: Int
    refraction_depth: Int
    threshold: Float
    clamp: Float
    seed: Int
    # Further from the camera than any object.
    reach: Float
    baked: Annotated[Baked, Inline()]

    frame_size: Int
    camera_resets: Annotated[RowMoves, Inline()]
    resets: Annotated[RowMoves, Inline()]
    # From the rows of `object_words`, which have a value for each object id up to `last_object`.
    object_moves: Annotated[RowMoves, Inline()]
    object_words: Array[Int]
    last_object: Int
    miss_resets: Annotated[RowMoves, Inline()]
    returns: Annotated[RowMoves, Inline()]
    inheritance: Annotated[RowMoves, Inline()]
    pending_resets: Annotated[RowMoves, Inline()]
    pending_copies: Annotated[RowMoves, Inline()]

    # After which slot each of `captures` is made; and a bit for each slot, from AFTER_ALL, that has any.
    capture_slots: Array[Int]
    capturing_slots: Int
    first_ray_slot: Int
    capture_path: Array[Int]
    capture_path_length: Int
    captures: Annotated[RowMoves, Inline()]
    first_ray_captures: Annotated[RowMoves, Inline()]

    def wants(self, need: Need) -> Bool:
        return self.needs & int(need) != 0

    def does(self, job: Job) -> Bool:
        return self.jobs & int(job) != 0
