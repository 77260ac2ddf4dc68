"""The one table of channels: types, initial values, and the shaders that may read and write each."""

import math
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from vsl.types import TYPES, Stage, Type


class RayKind(IntEnum):
    CAMERA = 0
    REFLECTION = 1
    REFRACTION = 2
    SHADOW = 3
    CUSTOM = 4
    SCATTER = 5


class Stop(IntEnum):
    """0 stands for a ray that was not stopped."""

    DEPTH = 1
    THRESHOLD = 2
    ROULETTE = 3


class Channel(NamedTuple):
    """`initial` is None where the engine works the value out. `name` is as in `Traced Ray:Weight`."""

    name: str
    type: Type
    initial: float | None
    readers: frozenset[Stage]
    writers: frozenset[Stage]
    meaning: str
    is_color: bool = False
    is_user: bool = False
    # For a node's output, where its derivatives along x and y are kept, if anything needs them.
    derivatives: tuple["Channel", ...] = ()

    @property
    def sample(self) -> str:
        return self.name.partition(":")[0]

    @property
    def field(self) -> str:
        return self.name.partition(":")[2]


def _stages(*stages: Stage) -> frozenset[Stage]:
    return frozenset(stages)


_NONE = _stages()
_ALL = _stages(*Stage)
_CAMERA = _stages(Stage.CAMERA)
_BACKGROUND = _stages(Stage.BACKGROUND)
_GEOMETRY = _stages(Stage.SURFACE_GEOMETRY)
_PROPERTIES = _GEOMETRY | {Stage.SURFACE_PROPERTIES}
_LIGHT = _stages(Stage.LIGHT_PROPERTIES)
_FILTERING = _stages(Stage.SURFACE_FILTERING)
_LIGHTING = _LIGHT | _FILTERING | {Stage.SURFACE_ILLUMINATION}
_SCATTERING = _stages(Stage.SURFACE_SCATTERING)
_SAMPLING = _stages(Stage.SCATTER_SAMPLING)
_SETUP = _stages(Stage.RAY_SETUP)
CASTING = _stages(Stage.SECONDARY_RAY, Stage.SURFACE_FINISHING)
_RECURSION = _SETUP | CASTING | {Stage.RAY_TERMINATION}
_VOLUME = _stages(Stage.VOLUME)
_IMAGE = _stages(Stage.IMAGE_PROCESSING)
_SHADING = _PROPERTIES | _RECURSION | {Stage.SURFACE_ILLUMINATION}
_RESULT = _SHADING | _BACKGROUND
_SURFACE = _RESULT | _LIGHTING | _SCATTERING | _SAMPLING
_RAY = _ALL - _IMAGE

_Row = tuple[str, str, float | None, frozenset[Stage], str]


def _sample(sample: str, readers: frozenset[Stage], *rows: _Row) -> list[Channel]:
    return [
        Channel(
            f"{sample}:{field}",
            TYPES[type_name],
            initial,
            readers,
            writers,
            meaning,
            is_color=type_name == "color",
        )
        for field, type_name, initial, writers, meaning in rows
    ]


# fmt: off
_SURFACE_CHANNELS = _sample(
    "Surface", _SURFACE,
    ("Position", "vec3", None, _NONE, "Where the ray hit."),
    ("LocalPosition", "vec3", None, _NONE, "The hit before the object's scale, rotate and translate."),
    ("LocalX", "vec3", None, _NONE, "The gradient of LocalPosition.x: the object's x axis over its scale."),
    ("LocalY", "vec3", None, _NONE, "The same for y."),
    ("LocalZ", "vec3", None, _NONE, "The same for z."),
    ("Normal", "vec3", None, _GEOMETRY, "The shading normal: unit length, facing the ray."),
    ("GeometricNormal", "vec3", None, _NONE, "The true surface's normal, facing the ray."),
    ("UV", "vec2", None, _GEOMETRY, "Texture coordinates."),
    ("UV2", "vec2", None, _NONE, "A mesh's second texture coordinates; 0 where it has none."),
    ("Tangent", "vec3", None, _NONE, "How far the surface moves for one unit of U."),
    ("Bitangent", "vec3", None, _NONE, "How far the surface moves for one unit of V."),
    ("ShadingTangent", "vec3", None, _NONE, "Tangent, blended between the vertices of a smooth mesh."),
    ("ShadingBitangent", "vec3", None, _NONE, "Bitangent, blended in the same way."),
    ("VertexColor", "color", None, _NONE, "A mesh's own colour at the hit; 1 where it has none."),
    ("VertexAlpha", "float", None, _NONE, "The alpha of that colour; 1 where it has none."),
    ("Footprint", "float", None, _NONE, "The width of one pixel's ray cone where it lands."),
    ("dPdx", "vec3", None, _NONE, "The short axis of the ellipse that one sample covers on the surface."),
    ("dPdy", "vec3", None, _NONE, "The long axis of that ellipse."),
    ("dLocaldx", "vec3", None, _NONE, "How LocalPosition changes over dPdx."),
    ("dLocaldy", "vec3", None, _NONE, "How LocalPosition changes over dPdy."),
    ("dUVdx", "vec2", None, _NONE, "How UV changes over dPdx. It follows a shader's changes to UV."),
    ("dUVdy", "vec2", None, _NONE, "How UV changes over dPdy."),
    ("dUV2dx", "vec2", None, _NONE, "How UV2 changes over dPdx."),
    ("dUV2dy", "vec2", None, _NONE, "How UV2 changes over dPdy."),
    ("Distance", "float", None, _NONE, "From the ray's origin to the hit; infinite on a miss."),
    ("MediaFilter", "color", None, _NONE, "The share of its light that the media on the ray let through."),
    ("MediaGlow", "color", None, _NONE, "The light that those media add."),
    ("Hit", "bool", None, _NONE, "Whether the ray hit anything."),
    ("Entering", "bool", None, _NONE, "Whether the ray met the outside of the object."),
    ("Outside", "float", None, _NONE, "The refractive index around the object."),
    ("ObjectId", "int", None, _NONE, "The object's place in the scene, from 1; 0 on a miss."),
    ("PartId", "int", None, _NONE, "Which part of a model was hit, from 1; 1 on other objects, 0 on a miss."),
    ("Opacity", "float", 1, _PROPERTIES, "Coverage. What is not covered is not there, for any ray."),
    ("Emission", "color", 0, _PROPERTIES, "Radiance given off. It makes the object a light."),
    ("Color", "color", 0.8, _SHADING, "Diffuse colour, or a BSDF's base colour."),
    ("Diffuse", "float", 1, _PROPERTIES, "The diffuse share of a BSDF's Color, which takes `ambient`."),
    ("RouletteDepth", "int", 3, _PROPERTIES, "From this depth, faint scattered rays play Russian roulette."),
    ("Gathers", "bool", 0, _NONE, "Whether the shaders gather light here, by `trace` or `irradiance`."),
    ("Specular", "color", 0, _SHADING, "Colour of the highlight."),
    ("Shininess", "float", 32, _SHADING, "Phong exponent of the highlight."),
    ("Roughness", "float", 0, _SHADING, "For materials that blur their rays."),
    ("Reflection", "color", 0, _SHADING - _RECURSION, "Weight of the reflected ray; 0 casts none."),
    ("Transparency", "color", 0, _SHADING - _RECURSION, "Weight of the refracted ray; 0 casts none."),
    ("Refraction", "float", 0, _PROPERTIES, "The index inside the object; 0 is a thin sheet."),
    ("Eta", "float", 0, _PROPERTIES, "Incident over transmitted index, in place of media."),
    ("Translucent", "bool", 0, _PROPERTIES, "Whether lights behind the surface reach it."),
    ("Local", "color", 1, _SHADING - _RECURSION, "Scales the light gathered before secondary rays."),
    ("Illumination", "color", 0, _RESULT, "The light that leaves towards the ray's origin."),
    ("Alpha", "float", None, _RESULT, "Coverage: 1 on a hit, 0 on a miss."),
)
_SURFACE_CHANNELS += _sample(
    "Surface", _RECURSION,
    ("Shadow", "float", None, _NONE, "The share of direct light that objects block. It is slow to find."),
)
# They are known once the hit is shaded: to the parent ray, to image passes and as AOVs.
_ALBEDOS = _sample(
    "Surface", _NONE,
    ("Albedo", "color", None, _NONE, "Color, Reflection and Transparency together, from 0 to 1."),
    ("SeenAlbedo", "color", None, _NONE, "The albedo, emission or sky seen through mirrors and glass."),
    ("SeenNormal", "vec3", None, _NONE, "The normals seen there, weighted by their shares of SeenAlbedo."),
)
_SURFACE_CHANNELS += _ALBEDOS

_OTHER_CHANNELS = [
    *_sample(
        "Ray", _RAY,
        ("Origin", "vec3", None, _CAMERA, "Where the ray starts; at first, Camera:Position."),
        ("Direction", "vec3", None, _CAMERA, "Unit length, towards the surface; at first, a pinhole's."),
        ("Depth", "int", None, _NONE, "1 for a camera ray, and one more for each ray after."),
        ("Weight", "color", None, _NONE, "The product of the weights from the camera, lit media's too."),
        ("Kind", "int", None, _NONE, "CAMERA, REFLECTION, REFRACTION, SCATTER, SHADOW or CUSTOM."),
        ("Medium", "float", None, _NONE, "The refractive index that the ray travels in."),
    ),
    *_sample(
        "Traced Ray", _RECURSION,
        ("Origin", "vec3", 0, _SETUP, "Where the secondary ray starts."),
        ("Direction", "vec3", 0, _SETUP, "Where the secondary ray goes."),
        ("Weight", "color", 0, _SETUP, "How much of its light this surface passes on."),
        ("MaxDistance", "float", math.inf, _SETUP, "Anything further away is a miss."),
        ("HitLighting", "int", 0, _SETUP, "A hit that the cache (1) or the screen (2) has is left unlit."),
        ("Kind", "int", 0, _NONE, "REFLECTION, REFRACTION, SCATTER or CUSTOM."),
        ("Stop", "int", 0, _NONE, "Why the ray was not cast: DEPTH, THRESHOLD or ROULETTE; else 0."),
    ),
    *_sample(
        "Light", _LIGHTING,
        ("Direction", "vec3", None, _NONE, "Unit length, towards the light."),
        ("Distance", "float", None, _NONE, "To the light; infinite for a distant one."),
        ("Illumination", "color", None, _LIGHTING, "The light that arrives; at first, the light's `color`."),
        ("Color", "color", None, _NONE, "The light's `color`."),
        ("Falloff", "bool", None, _NONE, "Whether the light fades as 1/d^2."),
        ("Axis", "vec3", None, _NONE, "The way that a spot, area or distant light faces."),
        ("Cone", "vec2", None, _NONE, "Cosines of a spot's outer and inner angle; below -1 for others."),
        ("Versines", "vec2", None, _NONE, "1 minus those cosines, which is precise however narrow the spot."),
        ("Area", "float", None, _NONE, "An area light's area; 0 for others."),
        ("Density", "float", None, _NONE, "Of the light's samples, per solid angle; 0 if it has no size."),
        ("Weight", "float", None, _NONE, "The sample's MIS weight, at a surface with a BSDF."),
    ),
    *_sample(
        "Scatter", _SCATTERING | _SAMPLING,
        ("Direction", "vec3", None, _SAMPLING, "Away from the surface, towards the light; 0 for no ray."),
        ("Value", "color", None, _SCATTERING, "The BSDF times the cosine, without perfectly smooth lobes."),
        ("GlossyValue", "color", None, _SCATTERING, "The part of Value that is not diffuse, for AOVs."),
        ("Density", "float", None, _SCATTERING, "With which that direction is sampled, per solid angle."),
        ("Specular", "bool", None, _SAMPLING, "Whether a perfectly smooth lobe was picked."),
        ("Weight", "color", None, _SAMPLING, "That lobe's weight, divided by its chance; at first 1."),
        ("Glossy", "bool", None, _SAMPLING, "Makes a rough lobe's ray a REFLECTION or REFRACTION."),
    ),
    *_sample(
        "Volume", _VOLUME | _PROPERTIES | _FILTERING,
        ("Absorption", "color", 0, _PROPERTIES | _VOLUME, "Absorbed per unit length inside the object."),
        ("Scattering", "color", 0, _PROPERTIES | _VOLUME, "Scattered per unit length. Lights shine into it."),
        ("Anisotropy", "float", 0, _PROPERTIES | _VOLUME, "From -1, scattering backwards, to 1, forwards."),
        ("Priority", "int", 0, _PROPERTIES, "Where objects overlap, the higher one fills the space."),
    ),
    *_sample(
        "Volume", _VOLUME,
        ("Distance", "float", None, _NONE, "Length of this stretch, which starts at Ray:Origin."),
        ("Position", "vec3", None, _NONE, "A point in the stretch. Reading it cuts the way into short ones."),
        ("FromInfinity", "bool", None, _NONE, "Whether this is a distant light's way through render.medium."),
        ("Transmittance", "color", 1, _VOLUME, "The share of light that crosses the stretch."),
        ("Emission", "color", 0, _VOLUME, "Light that the stretch adds."),
    ),
    *_sample(
        "Image", _IMAGE,
        ("Pixel", "vec2", None, _NONE, "This pixel's column and row; 0,0 is top left."),
        ("Size", "vec2", None, _NONE, "The picture's width and height."),
        ("Coverage", "float", None, _IMAGE, "The picture's alpha; 1 unless `render.transparent` is set."),
        ("Pass", "int", None, _NONE, "Counts the runs of a pass that calls `repeat_pass`, from 0."),
        ("Variance", "color", None, _NONE, "The square of the pixel's estimated error, as it was rendered."),
        ("CoverageVariance", "float", None, _NONE, "The same for the picture's alpha."),
        ("Samples", "int", None, _NONE, "How many samples the pixel took."),
    ),
    *_sample(
        "Camera", _RAY,
        ("Pixel", "vec2", None, _NONE, "The sample's place in pixels; 0,0 is the top left corner."),
        ("Lens", "vec2", None, _NONE, "The sample's point on the unit disc."),
        ("Size", "vec2", None, _NONE, "The picture's width and height."),
        ("Position", "vec3", None, _NONE, "Where the scene's camera stands."),
        ("Forward", "vec3", None, _NONE, "Unit length, the way that the camera looks."),
        ("Right", "vec3", None, _NONE, "Unit length, to the right in the picture."),
        ("Up", "vec3", None, _NONE, "Unit length, upwards in the picture."),
        ("Pitch", "float", None, _NONE, "A pixel's width at distance 1."),
        ("Near", "float", None, _NONE, "Distance to the near plane."),
        ("Aperture", "float", None, _NONE, "The lens's radius."),
        ("Focus", "float", None, _NONE, "Distance to the plane in focus."),
    ),
    *_sample(
        "Scene", _ALL,
        ("Time", "float", None, _NONE, "Seconds since the first frame."),
        ("Frame", "int", None, _NONE, "The frame's number."),
        ("Transparent", "bool", None, _NONE, "Whether `render.transparent` is set."),
    ),
]
# fmt: on

# Stages that give their channels a first value.
STARTS_AFRESH = (Stage.CAMERA, Stage.LIGHT_PROPERTIES)
# Each hit starts with their initial values.
PROPERTIES = tuple(
    channel
    for channel in (*_SURFACE_CHANNELS, *_OTHER_CHANNELS)
    if channel.initial is not None and Stage.SURFACE_PROPERTIES in channel.writers
)
ALBEDOS = tuple(channel.name for channel in _ALBEDOS)
USER_SAMPLES = ("Surface", "Ray", "Image")
OUTPUT = "Output"
# Name mangling: this ends the names of a user's channel that hides a built-in or stock one, so both can live.
OWN = " (own)"
# The channels that filtered look-ups read on behalf of a channel.
DERIVATIVES = {
    "Surface:Position": ("Surface:dPdx", "Surface:dPdy"),
    "Surface:LocalPosition": ("Surface:dLocaldx", "Surface:dLocaldy"),
    "Surface:UV": ("Surface:dUVdx", "Surface:dUVdy"),
    "Surface:UV2": ("Surface:dUV2dx", "Surface:dUV2dy"),
}


def with_views(channel: Channel) -> list[Channel]:
    """The channel, and the names under which a parent ray and the image passes see it."""

    def view(sample: str, readers: frozenset[Stage], writers: frozenset[Stage]) -> Channel:
        meaning = f"{channel.name} of the {sample.lower()}."
        return channel._replace(
            name=f"{sample}:{channel.field}", initial=0, readers=readers, writers=writers, meaning=meaning
        )

    if channel.sample == "Surface":
        writers = _RECURSION - _SETUP if channel.name == "Surface:Illumination" else _NONE
        return [channel, view("Traced Ray", _RECURSION, writers), view("Image", _IMAGE, _IMAGE)]
    if channel.sample == "Ray" and channel.is_user:
        return [channel, view("Traced Ray", _RECURSION, _SETUP | CASTING)]
    return [channel]


def user_channel(sample: str, field: str, type: Type, is_color: bool) -> Channel:
    """`sample` is one of USER_SAMPLES."""
    readers, writers = {
        "Surface": (_SURFACE, _SURFACE),
        "Ray": (_RAY, _CAMERA | _SURFACE),
        "Image": (_IMAGE, _IMAGE),
    }[sample]
    return Channel(f"{sample}:{field}", type, 0, readers, writers, "A user channel.", is_color, is_user=True)


def output_channel(name: str, type: Type, is_color: bool, meaning: str) -> Channel:
    """What a material's own shaders know its `output` as."""
    return Channel(f"{OUTPUT}:{name}", type, 0, _ALL, _ALL, meaning, is_color)


def derivatives_of(channel: Channel) -> tuple[Channel, ...]:
    return channel.derivatives or tuple(CHANNELS[name] for name in DERIVATIVES.get(channel.name, ()))


def widens_to(given: Type, wanted: Type, is_color: bool) -> bool:
    """Whether a channel of one type can be wired to a parameter of the other, which may be a colour."""
    if given is Type.VEC2 and wanted is Type.VEC3:
        return not is_color
    vectors = (Type.VEC2, Type.VEC3, Type.VEC4)
    return wanted is given or wanted in {Type.INT: (Type.FLOAT, *vectors), Type.FLOAT: vectors}.get(given, ())


def as_written(name: str) -> str:
    """A channel's name as users type it and see it."""
    return name.removesuffix(OWN)


def seen_by_users(channels: Iterable[Channel]) -> dict[str, Channel]:
    """By their names as written, in lower case, and without those that a user's channel hides."""
    hiding_last = sorted(channels, key=lambda channel: channel.name.endswith(OWN))
    return {as_written(channel.name).lower(): channel for channel in hiding_last}


CHANNELS: dict[str, Channel] = {
    view.name: view for channel in [*_SURFACE_CHANNELS, *_OTHER_CHANNELS] for view in with_views(channel)
}
