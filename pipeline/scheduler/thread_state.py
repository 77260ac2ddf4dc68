"""Per-thread state: the frames of channels, the stack of media and the ray counters."""

from enum import IntEnum
from typing import Annotated, Any

from pipeline.geometry.packets import Rays, SurfacePoint
from pipeline.scheduler.world import (
    LightRecord,
    World,
)
from vsl.channels import CHANNELS, Channel
from vsl.lanes import (
    ROW,
    Array,
    Bool,
    Float,
    Inline,
    Int,
    Pointer,
    Record,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingPair,
    VaryingVec,
    Vec,
)
from vsl.types import Type

WIDE_TYPES = {
    Type.BOOL: VaryingBool,
    Type.INT: VaryingInt,
    Type.FLOAT: VaryingFloat,
    Type.VEC2: VaryingPair,
    Type.VEC3: VaryingVec,
}


class Counter(IntEnum):
    CAMERA = 0
    REFLECTION = 1
    REFRACTION = 2
    SHADOW = 3
    CUSTOM = 4
    SCATTER = 5
    CAMERA_HITS = 6
    DEPTH_STOPS = 7
    THRESHOLD_STOPS = 8


class Medium(Record):
    """One link of a list of the objects that a ray is inside. The head is the one that fills the space."""

    next: Int
    length: Int
    object: Int
    binding: Int
    priority: Int
    index: Float
    absorption: Vec
    scattering: Vec
    anisotropy: Float
    has_volume: Bool
    # Fog has no index of its own, and takes that of the next link.
    borrows_index: Bool
    # Whether it is a fog that adds to the next link's, and whether any of those is heterogeneous.
    shares_space: Bool
    varies: Bool


class Photon(Record):
    """The path so far: its length, and whether anything turned it, refracted it or drew a random number."""

    gone: VaryingFloat
    is_turned: VaryingBool
    is_refracted: VaryingBool
    is_random: VaryingBool
    # A hash of the objects that it has met, and of the kinds of its rays.
    path: VaryingInt
    # The frame's own, when it last cast a ray.
    dimension: VaryingInt


class Scatter(Record):
    """The ray that a BSDF or a phase function has picked. The density is 0 for a perfectly smooth lobe."""

    direction: VaryingVec
    weight: VaryingVec
    density: VaryingFloat
    kind: VaryingInt
    # It will not be cast, so light sampling stands alone.
    is_last: VaryingBool


class Bounce(Record):
    """The rough bounce that a ray comes from. A density of 0 stands for none, and so for no MIS."""

    density: VaryingFloat
    light_samples: VaryingInt
    origin: VaryingVec
    normal: VaryingVec


class Flight(Record):
    """A ray's way through scattering media. See `volumes` and `random_walk`."""

    is_sampled: VaryingBool
    scattering_depth: VaryingVec
    forced: VaryingVec
    # 1 in one component; and how likely each component was to give the path so far.
    hero: VaryingVec
    odds: VaryingVec
    depth_left: VaryingFloat
    has_scattered: VaryingBool
    distance: VaryingFloat
    anisotropy: VaryingFloat


class LightParts(Record):
    """They sum to the ray's light. See `light_paths`."""

    emission: VaryingVec
    direct_diffuse: VaryingVec
    indirect_diffuse: VaryingVec
    reflection: VaryingVec
    transmission: VaryingVec
    volume: VaryingVec


class Deferred(Record):
    """The lanes whose light is a `sum` on the tape, and those in which it may be. See `deferred_light`."""

    sum: VaryingInt
    lanes: Int
    allowed: Int


class Frame(Record):
    """One level of the recursion. `frame["Surface:Color"]` is a channel; most lie after these fields."""

    rays: Annotated[Rays, Inline()]
    point: Annotated[SurfacePoint, Inline()]
    # Whether `ray_queue` has found the nearest hit already, and how far off.
    is_intersected: Bool
    known_distance: VaryingFloat
    deferred: Annotated[Deferred, Inline()]
    seed: VaryingInt
    dimension: VaryingInt
    path_length: VaryingFloat
    shadow_origin: VaryingVec
    reflections: VaryingInt
    refractions: VaryingInt
    total_reflection: VaryingBool
    has_cast: VaryingBool

    # Whether the ray passes area lights by; else the nearest one in its way.
    skips_area_lights: VaryingBool
    area_light: VaryingInt
    area_light_distance: VaryingFloat

    # The ray's list of media, the list across the surface, and what the media did to its light.
    medium: VaryingInt
    medium_beyond: VaryingInt
    eta: VaryingFloat
    transmittance: VaryingVec
    medium_radiance: VaryingVec
    medium_absorption: VaryingVec

    flight: Annotated[Flight, Inline()]

    # Whether the path has made a rough bounce, after which noise costs little.
    is_random: VaryingBool
    bounce: Annotated[Bounce, Inline()]
    # How the hit takes light. The normal is 0 if light from any side counts.
    scatters: VaryingBool
    has_own_illumination: VaryingBool
    light_normal: VaryingVec
    light_samples: VaryingInt
    scatter: Annotated[Scatter, Inline()]
    is_casting_rough: VaryingBool
    # The MIS weight of the emission or the sky that the ray has found, for the debugger.
    found_weight: VaryingFloat
    # While a ray is terminated, the share of the sky that light sampling has brought already.
    sky_counted: VaryingFloat
    # The weights of the rays that the hit has cast, kept past the default depth.
    cast_weight: VaryingVec

    # Of coincident surfaces that have holes: how many to pass, which was hit, and whether more lie there.
    veils_to_skip: VaryingInt
    veil_rank: VaryingInt
    has_more_layers: VaryingBool
    hits_surface: VaryingBool
    is_layer: Bool
    # The share of a layer that those in front leave in view.
    uncovered: VaryingFloat

    parts: Annotated[LightParts, Inline()]
    glossy_share: VaryingVec
    # What the ray has found of the sky and emitters, and whether shadow rays would have met other objects.
    found_light: VaryingVec
    has_met_hidden: VaryingBool
    # While Surface:Shadow is measured, the luminance that would arrive with nothing in the way.
    measures_shadow: Bool
    unblocked: VaryingFloat

    photon: Annotated[Photon, Inline()]

    light: LightRecord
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


class ShadowForks(Record):
    """A shadow ray's `way`, its last fork's `bit`, and whether it has chosen its part at this surface."""

    way: VaryingInt
    bit: VaryingInt
    has_chosen: VaryingBool


class Thread(Record):
    world: World
    root: Frame
    hints: Pointer
    media: Array[Medium]
    media_used: Int
    camera_medium: Int
    # So many links outlast a ray: the camera's, and those of the rays in the `queue`.
    media_kept: Int
    # Null outside the tile loop. See `ray_queue`.
    queue: Pointer
    # While the rays in hand are a distant light's shadow rays or photons.
    carries_distant_light: VaryingBool
    forks: Annotated[ShadowForks, Inline()]
    # The trait of the objects that rays pass through, in place of the one for their kind.
    overrides_hiding: Bool
    hiding: Int
    # For ID mattes: their tables, and the sample's column plus its row times 65,536.
    id_tables: Pointer
    id_table_count: Int
    pixel_id: VaryingInt
    rays_left: Int
    fault: Annotated[Fault, Inline()]
    pixel: VaryingPair
    lens: VaryingPair
    # The camera ray's cone: its width at the start, and what it gains for each unit of length.
    cone_width: VaryingFloat
    cone_spread: VaryingFloat
    sample: VaryingInt
    printed: Pointer
    # The batch of rays in hand while baking.
    bake_query: Pointer
    # The images of an image pass.
    image_pass: Pointer
    # What one sample cost, kept only while capturing.
    deepest: VaryingInt
    rays_cast: VaryingInt
    depth_stops: VaryingInt
    threshold_stops: VaryingInt
    counters: Annotated[Array[VaryingInt], Inline(len(Counter))]

    def child_of(self, frame: Frame) -> Frame:
        return Frame(frame.pointer.offset(self.world.frame_size))


def _built_in_rows() -> tuple[dict[str, int], int]:
    rays, point = Frame.offsets["rays"], Frame.offsets["point"]
    rows = {f"Ray:{field}": rays + Rays.offsets[field.lower()] for field in ("Origin", "Direction")}
    described = {
        "Position": "position",
        "LocalPosition": "local_position",
        "LocalX": "local_x",
        "LocalY": "local_y",
        "LocalZ": "local_z",
        "Normal": "normal",
        "GeometricNormal": "geometric_normal",
        "UV": "uv",
        "Tangent": "tangent",
        "Bitangent": "bitangent",
        "ShadingTangent": "shading_tangent",
        "ShadingBitangent": "shading_bitangent",
        "VertexColor": "vertex_color",
        "VertexAlpha": "vertex_alpha",
        "UV2": "second_uv",
        "PartId": "part_id",
        "Entering": "entering",
        "ObjectId": "object_id",
    }
    rows |= {f"Surface:{field}": point + SurfacePoint.offsets[name] for field, name in described.items()}
    rows |= {
        "Surface:MediaFilter": Frame.offsets["transmittance"],
        "Surface:MediaGlow": Frame.offsets["medium_radiance"],
    }
    end = Frame.dtype.itemsize
    for channel in CHANNELS.values():
        is_shared = channel.sample == "Light" and channel.field.lower() in LightRecord.offsets
        if channel.name not in rows and channel.sample not in ("Camera", "Scene", "Image") and not is_shared:
            rows[channel.name], end = end, end + ROW * channel.type.size
    return rows, end


BUILT_IN_ROWS, BUILT_IN_SIZE = _built_in_rows()
