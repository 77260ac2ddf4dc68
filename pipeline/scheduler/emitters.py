"""Emissive geometry as lights: sampling a point on it, and the density of having done so.

Emission that is the same all over is kept in the emitter's record. Any other is found by running the
surface's shaders at the sampled point.
"""

import math
from enum import IntEnum
from typing import Annotated, Any

from pipeline.geometry import Bvh
from pipeline.geometry.gather import Gathered
from pipeline.geometry.primitives.cone import Cone
from pipeline.geometry.primitives.solid import Solid, vector
from pipeline.scheduler.geometry_calls import closest, describe
from pipeline.scheduler.light_shapes import Patch, ShapeSample, SphereView, by_area, on_circle
from pipeline.scheduler.light_tree import LightNode, light_chance, pick_light
from pipeline.scheduler.runaway import may_cast
from pipeline.scheduler.sampler import white_noise
from pipeline.scheduler.spawning import inherit_ray_state, is_within_reach
from pipeline.scheduler.surface_hits import step_across, take_properties
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode
from vsl.channels import RayKind
from vsl.lanes import (
    INFINITY,
    WIDTH,
    Array,
    Bool,
    Float,
    Inline,
    Int,
    Record,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingPair,
    VaryingVec,
    Vec,
    active,
    clamp,
    dot,
    loop,
    masked,
    minimum,
    region,
    routine,
    select,
    sqrt,
    when,
)

# Where a sample grazes a sphere, rounding moves its distance by up to this share of the radius.
_GRAZING = 2e-3


class EmitterShape(IntEnum):
    TRIANGLE = 0
    SPHERE = 1
    DISC = 2
    CONE = 3
    # Anything else, clear spheres too: its bounding sphere is sampled, and a ray finds the surface.
    BOUNDED = 4


class Emitter(Record):
    """In world space. `values` are a primitive's, and `radiance` is NaN where it varies."""

    values: Annotated[Array[Float], Inline(12)]
    radiance: Vec
    shape: Int
    primitive: Int
    part: Int
    # Its place in the light tree.
    link: Int
    # The back of a closed, opaque mesh cannot be seen, so it is not sampled.
    is_one_sided: Bool


class Emitters(Record):
    tree: Array[LightNode]
    records: Array[Emitter]
    # For each primitive, its emitter's number or -1. A mesh's instance has the first of its triangles'.
    numbers: Array[Int]
    # For each primitive, the first `part` of its mesh if it is such an instance, else -1.
    first_parts: Array[Int]


class _Gathered:
    """Each running lane's emitter."""

    def __init__(self, emitters: Emitters, number: Int) -> None:
        self._all = Gathered.at(emitters.records.pointer, number & active().as_int(), Emitter.dtype.itemsize)
        self.radiance = vector(self._all, Emitter.offsets["radiance"] // 4)
        self.shape, self.primitive, self.part, self.link, one_sided = (
            self._all[Emitter.offsets[name] // 4].as_int()
            for name in ("shape", "primitive", "part", "link", "is_one_sided")
        )
        self.is_one_sided = one_sided != 0

    def patch(self, origin: Vec) -> Patch:
        values = self._all.uncached()
        a, b, c = (vector(values, first) for first in (0, 3, 6))
        return Patch(origin, a, b - a, c - a, is_triangle=True, is_one_sided=self.is_one_sided)

    def solid(self) -> Cone:
        """A sphere's or a disc's radius is a cone's `base_radius`."""
        return Cone(self._all.uncached())


def _ring(solid: Solid, turn: Float) -> Vec:
    x, y = on_circle(turn)
    return solid.x_axis * x + solid.side * y


def _side_area(cone: Cone) -> Float:
    slant = sqrt(cone.height**2 + (cone.top_radius - cone.base_radius) ** 2)
    return math.pi * (cone.base_radius + cone.top_radius) * slant


def _sample_cone(cone: Cone, origin: Vec, place: Vec) -> ShapeSample:
    base, top, outward = cone.base_radius, cone.top_radius, _ring(cone, place.y)
    radius = sqrt(base * base + (top * top - base * base) * place.x)
    level = select(radius > 0, place.x * (base + top) / (base + radius), 0.0) * cone.height
    normal = (outward - cone.axis * cone.slope) * (1 / sqrt(1 + cone.slope**2))
    return by_area(origin, cone.origin + cone.axis * level + outward * radius, normal, _side_area(cone))


def _sample_shape(emitter: _Gathered, origin: Vec, place: Vec) -> ShapeSample:
    """A density of 0 stands for no sample."""
    results: list[Variable[Any]] = [Variable(each, WIDTH) for each in (Vec.filled(0), Float(0), Float(0))]

    def keep(sample: ShapeSample) -> None:
        for result, value in zip(results, sample, strict=True):
            result.value = value

    with when(emitter.shape == EmitterShape.TRIANGLE):
        patch = emitter.patch(origin)
        with when(patch.faces_origin | ~emitter.is_one_sided):
            keep(patch.sample(place))
    with when((emitter.shape == EmitterShape.SPHERE) | (emitter.shape == EmitterShape.BOUNDED)):
        solid = emitter.solid()
        view = SphereView(origin, solid.origin, solid.base_radius)
        direction = view.sample(place)
        distance = view.distance(direction)
        keep(ShapeSample(direction, distance - _GRAZING * minimum(solid.base_radius, distance), view.density))
    with when(emitter.shape == EmitterShape.DISC):
        disc = emitter.solid()
        point = disc.origin + _ring(disc, place.y) * (disc.base_radius * sqrt(place.x))
        keep(by_area(origin, point, disc.axis, math.pi * disc.base_radius**2))
    with when(emitter.shape == EmitterShape.CONE):
        keep(_sample_cone(emitter.solid(), origin, place))
    return ShapeSample(*(result.value for result in results))


def emitted_radiance(frame: Frame) -> Vec:
    return frame["Surface:Emission"] * frame["Surface:Local"] * clamp(frame["Surface:Opacity"], 0.0, 1.0)


def _find_surface(thread: Thread, ray: Frame, primitive: Int, origin: Vec) -> Int:
    """Follows the ray through whatever light can cross, and counts its hits on this primitive.

    It is left at one of them, picked by reservoir sampling: the far side of a clear solid shines too.
    """
    world, hits = thread.world, Variable(Int(0), WIDTH)
    distance, part = Variable(Float(0), WIDTH), Variable(Int(0), WIDTH)
    with loop(WIDTH) as search:
        ray.rays.distance = Float(INFINITY)
        search.leave(~closest(world, ray.rays))
        with when(ray.rays.primitive == primitive):
            hits.value += 1
            way = ray.rays.distance + dot(ray.rays.origin - origin, ray.rays.direction)
            with when(
                white_noise(thread, hits.value, ray.rays.direction.x.as_int()) * hits.value.to_float() < 1
            ):
                distance.value, part.value = way, ray.rays.part
        describe(world, ray.rays, ray.point, 2)
        # The surface that is being lit may be translucent, and its shadow ray then starts beyond it.
        is_lit = is_within_reach(ray.point, origin - ray.point.position)
        search.leave(((Bvh(world.bvh).opaque[ray.binding] != 0) & ~is_lit) | ~may_cast(thread, ray))
        step_across(thread, ray, Mode())
    ray.rays.origin, ray.rays.distance = origin, distance.value
    ray.rays.primitive, ray.rays.part = primitive, part.value
    return hits.value


@routine
def sample_emitter(
    thread: Thread,
    frame: Frame,
    mask: VaryingBool,
    number: VaryingInt,
    origin: VaryingVec,
    place: VaryingPair,
) -> None:
    """Fills in the Light channels for a point on a given emitter. Light:Illumination is its radiance."""
    world, ray = thread.world, thread.child_of(frame)
    with masked(mask):
        emitter = _Gathered(Emitters(world.emitters), number)
        direction, distance, density = _sample_shape(emitter, origin, place)
        is_seen = (density > 0) & (density < INFINITY) & (distance > 0)
        frame["Light:Direction"], frame["Light:Distance"], frame["Light:Density"] = (
            direction,
            distance,
            density,
        )
        varies = emitter.radiance.x != emitter.radiance.x
        frame["Light:Illumination"] = select(is_seen & ~varies, emitter.radiance, 0.0)
        with when(is_seen & varies), region() as shading:
            inherit_ray_state(thread, frame, ray, Mode(), RayKind.SHADOW, Bool(False))
            ray.rays.origin, ray.rays.direction, ray.rays.distance = origin, direction, distance
            ray.rays.primitive, ray.rays.part = emitter.primitive, emitter.part
            hits = Variable(Int(1), WIDTH)
            with when(emitter.shape == EmitterShape.BOUNDED):
                hits.value = _find_surface(thread, ray, emitter.primitive, origin)
                shading.leave(hits.value == 0)
                frame["Light:Distance"] = ray.rays.distance * (1 - _GRAZING)
            describe(world, ray.rays, ray.point, 2)
            ray["Ray:Kind"], ray["Ray:Weight"], ray["Surface:Outside"] = (
                RayKind.SCATTER,
                frame["Ray:Weight"],
                1,
            )
            ray["Surface:Hit"], ray["Surface:Distance"] = True, ray.rays.distance
            take_properties(thread, ray, Mode())
            frame["Light:Illumination"] = emitted_radiance(ray) * hits.value.to_float()


def sample_tree(
    thread: Thread, frame: Frame, mask: Bool, tree: Array[LightNode], normal: Vec, place: Vec
) -> Int:
    """The same for an emitter that a light tree picks, whose number it gives."""
    origin = frame.shadow_origin
    number, chance, left = pick_light(tree, mask, origin, normal, place.x)
    with masked(mask):
        frame["Light:Illumination"] = 0
        with when(chance > 0):
            sample_emitter(thread, frame, active(), number, origin, Vec(left, place.y))
            frame["Light:Density"] *= chance
    return number


@routine
def sample_emitters(
    thread: Thread, frame: Frame, mask: VaryingBool, normal: VaryingVec, place: VaryingPair
) -> VaryingInt:
    return sample_tree(thread, frame, mask, Emitters(thread.world.emitters).tree, normal, place)


@routine
def emitter_density(thread: Thread, frame: Frame, mask: VaryingBool) -> VaryingFloat:
    """The density with which the last rough bounce would have sampled the frame's hit as a light."""
    emitters, origin, point = Emitters(thread.world.emitters), frame.bounce.origin, frame.point
    density = Variable(Float(0), WIDTH)
    with masked(mask):
        number, first_part = (
            emitters.numbers[frame.rays.primitive],
            emitters.first_parts[frame.rays.primitive],
        )
        with when(number >= 0):
            emitter = _Gathered(emitters, number + select(first_part >= 0, frame.rays.part - first_part, 0))
            seen = by_area(origin, point.position, point.geometric_normal, Float(1))
            with when(emitter.shape == EmitterShape.TRIANGLE):
                patch = emitter.patch(origin)
                with when(patch.faces_origin | ~emitter.is_one_sided):
                    density.value = patch.density(seen.direction)
            with when(emitter.shape != EmitterShape.TRIANGLE):
                solid = emitter.solid()
                is_disc = emitter.shape == EmitterShape.DISC
                area = select(is_disc, math.pi * solid.base_radius**2, _side_area(solid))
                view = SphereView(origin, solid.origin, solid.base_radius)
                # From outside, only the near side of a plain sphere is sampled.
                is_hidden = (emitter.shape == EmitterShape.SPHERE) & ~view.is_inside & ~point.entering
                in_cone = select(is_hidden, 0.0, view.density)
                density.value = select(
                    is_disc | (emitter.shape == EmitterShape.CONE), seen.density / area, in_cone
                )
            with when(density.value > 0):
                chance = light_chance(emitters.tree, active(), origin, frame.bounce.normal, emitter.link)
                density.value = select(chance > 0, density.value * chance, 0.0)
    return density.value
