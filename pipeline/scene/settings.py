"""The tables of a scene that appear once: [render], [camera], [environment] and [bake]."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct, field

from pipeline.scene.values import Color, NonNegative, Positive, to_color
from pipeline.util.limits import MOST_PIXELS
from pipeline.util.quoting import shown
from pipeline.util.vectors import Vector, unit_vector

MOST_DEPTH = 256
# With no `depth`, any ray may go to the first of these, and one that multiplies no light to the second.
DEFAULT_DEPTH, DEFAULT_DEEPEST = 8, 128
DEFAULT_THRESHOLD = 0.001
MOST_VOLUME_DEPTH = 4096
MOST_SAMPLES = 65_536
LONGEST_SIDE = 32_768
LONGEST_SHUTTER = 10_000
MOST_IRRADIANCE_PROBES = 250_000
MOST_BAKED_RAYS = 50_000_000
MOST_PHOTONS = 5_000_000
# This image pass runs first wherever it is listed, since it needs the picture as it was rendered.
DENOISE = "Denoise"

Side = Annotated[int, Meta(ge=1, le=LONGEST_SIDE)]
Bounces = Annotated[int, Meta(ge=0, le=MOST_DEPTH)]
Whole = Annotated[int, Meta(ge=0, le=2**31 - 1)]


class Table(Struct, kw_only=True, forbid_unknown_fields=True):
    def faults(self) -> Iterator[tuple[str, str]]:
        """A key and a message for each value that has the right type, yet makes no sense."""
        return iter(())


class Render(Table, kw_only=True):
    size: tuple[Side, Side] = (800, 600)
    samples: Annotated[int, Meta(ge=1, le=MOST_SAMPLES)] = 4
    filter: Literal["gaussian", "box"] = "gaussian"
    noise: Positive | None = None
    seconds: Positive | None = None
    region: tuple[Whole, Whole, Whole, Whole] | None = None
    depth: Annotated[int, Meta(ge=1, le=MOST_DEPTH)] | None = None
    threshold: NonNegative | None = None
    ambient: Color = 0.0
    reflection_depth: Bounces | None = None
    refraction_depth: Bounces | None = None
    volume_depth: Annotated[int, Meta(ge=1, le=MOST_VOLUME_DEPTH)] = 256
    volume_steps: Annotated[int, Meta(ge=1, le=MOST_VOLUME_DEPTH)] = 32
    clamp: Positive | None = None
    transparent: bool = False
    caustics: bool = False
    medium: str | None = None
    seed: Whole = 0
    smooth_corrections: bool = True
    view: str | None = None
    ocio: str | None = None
    bits: Literal[8, 16, 32] | None = None
    dither: bool = True
    frame: Whole = 1
    fps: Positive = 24.0
    shutter: Annotated[float, Meta(ge=0, le=LONGEST_SHUTTER)] = 0.0

    def __post_init__(self) -> None:
        self.ambient = to_color(self.ambient, "ambient")

    @property
    def time(self) -> float:
        """Seconds since the first frame."""
        return (self.frame - 1) / self.fps

    @property
    def deepest(self) -> int:
        return self.depth or DEFAULT_DEEPEST

    @property
    def stops_early(self) -> bool:
        return self.samples > 1 and bool(self.noise or self.seconds)

    @property
    def window(self) -> tuple[int, int, int, int]:
        """The left, top, right and bottom edges of what is rendered."""
        return self.region or (0, 0, *self.size)

    @property
    def output_size(self) -> tuple[int, int]:
        left, top, right, bottom = self.window
        return right - left, bottom - top

    def faults(self) -> Iterator[tuple[str, str]]:
        width, height = self.size
        if width * height > MOST_PIXELS:
            yield "size", f"{width}x{height} is more than the limit of {MOST_PIXELS:,} pixels"
        left, top, right, bottom = self.window
        if not (left < right <= width and top < bottom <= height):
            expected = f"the left, top, right and bottom edges of a part of the {width}x{height} picture"
            yield "region", f"'region' must be {expected}, but is {list(self.window)}"


class Camera(Table, kw_only=True):
    """`fov` is vertical, between the picture's edges or the centres of its outer rows (`fov_span`)."""

    position: Vector = (0.0, 1.0, 5.0)
    look_at: Vector = (0.0, 0.0, 0.0)
    up: Vector = (0.0, 1.0, 0.0)
    fov: Annotated[float, Meta(gt=0, lt=180)] = 40.0
    fov_span: Literal["edges", "centers"] = "edges"
    # A picture whose width over height is less shows more above and below, so that the sides stay in view.
    least_aspect: NonNegative = 0.0
    near: NonNegative = 0.0
    aperture: NonNegative = 0.0
    focus: Positive | None = None
    material: str | list[str] | None = None

    def faults(self) -> Iterator[tuple[str, str]]:
        if not math.dist(self.position, self.look_at):
            yield "look_at", f"the camera stands at the point that it looks at, {shown(self.look_at)}"
        if not any(self.up):
            yield "up", "'up' must have a direction, but is [0, 0, 0]"

    def basis(self) -> tuple[Vector, Vector, Vector]:
        """Unit vectors: forward, right and up."""
        forward = unit_vector(np.subtract(self.look_at, self.position))
        right = np.cross(forward, unit_vector(self.up))
        if math.hypot(*right) < 1e-9:
            # Looking along `up` leaves the roll open. Choose it as maps do, with X to the right.
            across = np.array([1.0, 0, 0] if abs(forward[0]) < 0.9 else [0, 0, 1.0])
            right = across - np.dot(across, forward) * np.array(forward)
        return forward, unit_vector(right), unit_vector(np.cross(right, forward))

    def pitch(self, size: tuple[int, int]) -> float:
        """A pixel's width at distance 1."""
        width, height = size
        rows = height if self.fov_span == "edges" else max(height - 1, 1)
        return 2 * math.tan(math.radians(self.fov) / 2) * max(1 / rows, self.least_aspect / width)

    def focus_distance(self) -> float:
        return self.focus or math.dist(self.position, self.look_at)


class Environment(Table, kw_only=True):
    """`rotation` turns the image about Y, in degrees."""

    color: Color = 0.0
    image: str | None = None
    material: str | list[str] | None = None
    rotation: float = 0.0
    intensity: NonNegative = 1.0
    light: bool | None = None

    def __post_init__(self) -> None:
        self.color = to_color(self.color, "color")

    def faults(self) -> Iterator[tuple[str, str]]:
        if self.image is not None and any(self.color):
            yield "color", "an environment has a 'color' or an 'image', not both"


class Bake(Table, kw_only=True):
    """`min` and `max` are the corners of the region that is baked finely. `probes` are reflection probes.

    A size that is left out follows the picture's.
    """

    min: Vector | None = None
    max: Vector | None = None
    bounces: Annotated[int, Meta(ge=1, le=MOST_DEPTH)] | None = None
    irradiance_probes: Annotated[int, Meta(ge=216, le=MOST_IRRADIANCE_PROBES)] | None = None
    irradiance_rays: Annotated[int, Meta(ge=32, le=8192)] = 128
    cache_resolution: Annotated[int, Meta(ge=1, le=2048)] | None = None
    probes: Annotated[list[Vector], Meta(max_length=256)] = field(default_factory=list)
    probe_size: Annotated[int, Meta(ge=2, le=2048)] | None = None
    screen_size: Annotated[int, Meta(ge=1, le=4096)] | None = None
    photons: Annotated[int, Meta(ge=1, le=MOST_PHOTONS)] | None = None
    photon_neighbors: Annotated[int, Meta(ge=4, le=4096)] = 56

    def faults(self) -> Iterator[tuple[str, str]]:
        if (self.min is None) != (self.max is None):
            yield "min" if self.max is None else "max", "give both 'min' and 'max', or neither"
        elif self.min and self.max and not np.less(self.min, self.max).all():
            corners = f"{shown(self.max)} against {shown(self.min)}"
            yield "max", f"'max' must be above 'min' on every axis, but is {corners}"
        for key, rays in (
            ("irradiance_probes", (self.irradiance_probes or 0) * self.irradiance_rays),
            ("probe_size", 2 * (self.probe_size or 0) ** 2 * len(self.probes)),
        ):
            if rays > MOST_BAKED_RAYS:
                yield key, f"these probes would keep {rays:,} rays; the limit is {MOST_BAKED_RAYS:,}"
