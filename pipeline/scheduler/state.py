"""The records that Python, the scheduler and the shaders share."""

from enum import IntEnum, IntFlag, auto
from typing import Annotated, Any, NamedTuple

from pipeline.geometry.packets import Rays, SurfacePoint
from pipeline.textures.records import Texture
from vsl.channels import CHANNELS, Channel
from vsl.lanes import (
    WIDTH,
    Array,
    Bool,
    Bool16,
    Float,
    Float16,
    Inline,
    Int,
    Int16,
    Pair,
    Pair16,
    Pointer,
    Record,
    Vec,
    Vec16,
)
from vsl.types import Stage, Type

ROW = 4 * WIDTH
WIDE_TYPES = {Type.BOOL: Bool16, Type.INT: Int16, Type.FLOAT: Float16, Type.VEC2: Pair16, Type.VEC3: Vec16}

# A binding has a slot for each stage's kernel, and one for a kernel that finds only Surface:Transparency.
SLOTS = {stage: slot for slot, stage in enumerate(Stage)}
OPACITY_SLOT = len(SLOTS)
SLOT_COUNT = OPACITY_SLOT + 1
VARIES = -1


class Mode(NamedTuple):
    """What the scheduler is compiled for. Whatever is off costs nothing."""

    media: bool = False
    capture: bool = False
    events: bool = False
    caustics: bool = False


class Need(IntFlag):
    """Work that only some scenes ask for."""

    RANDOM = auto()
    LENS = auto()
    FOOTPRINT = auto()
    SLOPES = auto()
    AMBIENT = auto()
    LOCAL = auto()
    TRANSLUCENCY = auto()
    SECONDARY_RAYS = auto()
    KIND_LIMITS = auto()
    SMOOTH_CORRECTIONS = auto()
    SHADOW_LIFT = auto()
    SHADOWS = auto()
    TOUCHING = auto()
    VOLUMES = auto()
    MOVING_ORIGIN = auto()
    AREA_LIGHTS = auto()


class Counter(IntEnum):
    CAMERA = 0
    REFLECTION = 1
    REFRACTION = 2
    SHADOW = 3
    CUSTOM = 4
    CAMERA_HITS = 5
    DEPTH_STOPS = 6
    THRESHOLD_STOPS = 7


class RowMove(Record):
    """Offsets into frames. A move that has no source frame stores `source` itself."""

    source: Int
    target: Int


class RowMoves(Record):
    items: Array[RowMove]
    length: Int


class Light(Record):
    """`position` is an area light's corner, and `u` and `v` are its edges."""

    position: Vec
    axis: Vec
    u: Vec
    v: Vec
    color: Vec
    cone: Pair
    area: Float
    distant: Bool
    falloff: Bool
    samples: Int
    binding: Int


class Medium(Record):
    """One link of a list of the objects that a ray is inside. The head is the one that fills the space."""

    next: Int
    length: Int
    object: Int
    binding: Int
    priority: Int
    index: Float
    absorption: Vec
    has_volume: Bool
    # Fog has no index of its own, and takes that of the next link.
    borrows_index: Bool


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


class Baked(Record):
    """Tables that are filled before the picture. Each is null until then."""

    irradiance: Pointer
    reflection_probes: Pointer
    surface_cache: Pointer
    screen: Pointer
    sky: Pointer
    photon_maps: Pointer
    gather_photons: Pointer


class Photon(Record):
    """The path so far: its length, and whether anything turned it or drew a random number."""

    gone: Float16
    is_turned: Bool16
    is_random: Bool16
    # The frame's own, when it last cast a ray.
    dimension: Int16


class World(Record):
    """What all threads read. A binding is a recipe with its parameters' values."""

    scenery: Pointer
    closest: Pointer
    occluded: Pointer
    touching: Pointer
    describe: Pointer
    described: Int
    # Leaves out the details that are recorded from the camera's hits and used nowhere else.
    described_below: Int
    trace: Pointer
    cast: Pointer
    listener: Pointer
    # If not 0, the listener hears nothing of frames deeper than this.
    listened_depth: Int

    needs: Int
    stop: Int
    kernels: Array[Pointer]
    # A kernel's number for each binding and slot; and for each slot, what all surfaces have or VARIES.
    slots: Array[Int]
    common: Annotated[Array[Int], Inline(SLOT_COUNT)]
    parameters: Array[Pointer]
    default_illumination: Int
    default_volume: Int
    camera_binding: Int
    background_binding: Int
    medium_binding: Int

    view: Annotated[View, Inline()]
    lights: Array[Light]
    light_count: Int
    ambient: Vec
    background: Vec
    # Null unless the environment is an image, which `background` then scales.
    look_around: Pointer
    panorama: Texture
    panorama_turns: Float
    textures: Array[Texture]
    # The part of a pixel's width that one sample filters over.
    beam_share: Float
    depth: Int
    reflection_depth: Int
    refraction_depth: Int
    threshold: Float
    seed: Int
    # Further from the camera than any object.
    reach: Float
    baked: Annotated[Baked, Inline()]

    frame_size: Int
    camera_resets: Annotated[RowMoves, Inline()]
    resets: Annotated[RowMoves, Inline()]
    miss_resets: Annotated[RowMoves, Inline()]
    returns: Annotated[RowMoves, Inline()]
    inheritance: Annotated[RowMoves, Inline()]
    renewals: Annotated[RowMoves, Inline()]
    showings: Annotated[RowMoves, Inline()]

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


class Frame(Record):
    """One level of the recursion. `frame["Surface:Color"]` is a channel; most lie after these fields."""

    rays: Annotated[Rays, Inline()]
    point: Annotated[SurfacePoint, Inline()]
    seed: Int16
    dimension: Int16
    travelled: Float16
    lit_from: Vec16
    reflections: Int16
    refractions: Int16
    total_reflection: Bool16
    has_cast: Bool16

    # Whether the ray passes area lights by; else the nearest one in its way.
    is_diffuse: Bool16
    area_light: Int16
    area_light_distance: Float16

    # The ray's list of media, the list across the surface, and what the media did to its light.
    medium: Int16
    beyond: Int16
    eta: Float16
    through: Vec16
    glow: Vec16
    medium_absorption: Vec16

    photon: Annotated[Photon, Inline()]

    light: Light
    depth: Int
    # How much of the captured path leads here; negative once off it.
    path_step: Int

    @property
    def binding(self) -> Int:
        return self.point.binding

    def __getitem__(self, channel: str) -> Any:
        return self.read(CHANNELS[channel], BUILT_IN_ROWS[channel])

    def __setitem__(self, channel: str, value: Any) -> None:
        self.write(CHANNELS[channel], BUILT_IN_ROWS[channel], value)

    def read(self, channel: Channel, offset: int) -> Any:
        return self.pointer.offset(offset).load(WIDE_TYPES[channel.type], self._lane)

    def write(self, channel: Channel, offset: int, value: Any) -> None:
        self.pointer.offset(offset).store(WIDE_TYPES[channel.type], value, self._lane)


class Fault(Record):
    """The first thing that went wrong on a thread. `site` counts within the slot's kernel."""

    reason: Int
    binding: Int
    slot: Int
    site: Int
    in_lane: Int


class Thread(Record):
    world: World
    root: Frame
    hints: Pointer
    media: Array[Medium]
    media_used: Int
    camera_medium: Int
    camera_media_used: Int
    rays_left: Int
    fault: Annotated[Fault, Inline()]
    pixel: Pair16
    lens: Pair16
    sample: Int16
    printed: Pointer
    # The batch of rays in hand while baking.
    errand: Pointer
    # The images of an image pass.
    sheet: Pointer
    # What one sample cost, kept only while capturing.
    deepest: Int16
    rays_cast: Int16
    depth_stops: Int16
    threshold_stops: Int16
    counters: Annotated[Array[Int16], Inline(len(Counter))]

    def child_of(self, frame: Frame) -> Frame:
        return Frame(frame.pointer.offset(self.world.frame_size))


def _built_in_rows() -> tuple[dict[str, int], int]:
    rays, point = Frame.offsets["rays"], Frame.offsets["point"]
    rows = {f"Ray:{field}": rays + Rays.offsets[field.lower()] for field in ("Origin", "Direction")}
    described = {
        "Position": "position",
        "LocalPosition": "local_position",
        "Normal": "normal",
        "GeometricNormal": "geometric_normal",
        "UV": "uv",
        "Tangent": "tangent",
        "Bitangent": "bitangent",
        "VertexColor": "vertex_color",
        "Entering": "entering",
        "ObjectId": "object_id",
    }
    rows |= {f"Surface:{field}": point + SurfacePoint.offsets[name] for field, name in described.items()}
    end = Frame.dtype.itemsize
    for channel in CHANNELS.values():
        is_shared = channel.sample == "Light" and channel.field.lower() in Light.offsets
        if channel.name not in rows and channel.sample not in ("Camera", "Scene", "Image") and not is_shared:
            rows[channel.name], end = end, end + ROW * channel.type.size
    return rows, end


BUILT_IN_ROWS, BUILT_IN_SIZE = _built_in_rows()
