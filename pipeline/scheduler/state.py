"""What each thread writes as it traces: its frames of channels, its media and its counts."""

from enum import IntEnum
from typing import Annotated, Any

from pipeline.geometry.packets import Rays, SurfacePoint
from pipeline.scheduler.world import (
    Light,
    World,
)
from vsl.channels import CHANNELS, Channel
from vsl.lanes import (
    ROW,
    Array,
    Bool,
    Bool16,
    Float,
    Float16,
    Inline,
    Int,
    Int16,
    Pair16,
    Pointer,
    Record,
    Vec,
    Vec16,
)
from vsl.types import Type

WIDE_TYPES = {Type.BOOL: Bool16, Type.INT: Int16, Type.FLOAT: Float16, Type.VEC2: Pair16, Type.VEC3: Vec16}


class Counter(IntEnum):
    CAMERA = 0
    REFLECTION = 1
    REFRACTION = 2
    SHADOW = 3
    CUSTOM = 4
    CAMERA_HITS = 5
    DEPTH_STOPS = 6
    THRESHOLD_STOPS = 7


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


class Photon(Record):
    """The path so far: its length, and whether anything turned it, refracted it or drew a random number."""

    gone: Float16
    is_turned: Bool16
    is_refracted: Bool16
    is_random: Bool16
    # The frame's own, when it last cast a ray.
    dimension: Int16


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
        return self.pointer.offset(offset).load(WIDE_TYPES[channel.type], self._lanes)

    def write(self, channel: Channel, offset: int, value: Any) -> None:
        self.pointer.offset(offset).store(WIDE_TYPES[channel.type], value, self._lanes)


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
    # While the rays in hand are a distant light's shadow rays or photons.
    carries_distant_light: Bool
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
    rows |= {"Surface:MediaFilter": Frame.offsets["through"], "Surface:MediaGlow": Frame.offsets["glow"]}
    end = Frame.dtype.itemsize
    for channel in CHANNELS.values():
        is_shared = channel.sample == "Light" and channel.field.lower() in Light.offsets
        if channel.name not in rows and channel.sample not in ("Camera", "Scene", "Image") and not is_shared:
            rows[channel.name], end = end, end + ROW * channel.type.size
    return rows, end


BUILT_IN_ROWS, BUILT_IN_SIZE = _built_in_rows()
