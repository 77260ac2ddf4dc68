"""The mix material: a weighted sum of other materials, with no random choice between them.

These routines stand in a mixed binding's slots, as kernels do, so the rest of the scheduler knows nothing of
mixes. Sides that have a BSDF add up to the hit's own BSDF, and share its light samples and its ray:
one-sample MIS with the balance heuristic. Any other side is shaded apart, in `surface finishing`.
"""

from collections.abc import Iterator

from pipeline.scheduler.albedo import begin_albedo
from pipeline.scheduler.caustics import refracts
from pipeline.scheduler.direct_lighting import prepare_lighting
from pipeline.scheduler.incident_light import filter_at_surface
from pipeline.scheduler.kernel_dispatch import run_stage
from pipeline.scheduler.light_paths import begin_parts, glossy_value
from pipeline.scheduler.media import cross_boundaries
from pipeline.scheduler.ray_limits import begin_casting
from pipeline.scheduler.recursion import cast_photons, reflect_and_refract, shade_hit
from pipeline.scheduler.sampler import mix as hashed
from pipeline.scheduler.sampler import random
from pipeline.scheduler.shadow_forks import Part, join
from pipeline.scheduler.sides import Mix, Side, copy_hit, copy_user_rays, each_mix, each_side, side_of
from pipeline.scheduler.surface_hits import take_properties
from pipeline.scheduler.thread_state import Frame, LightParts, Thread
from pipeline.scheduler.world import Mode, Need
from vsl.channels import ALBEDOS, CHANNELS, PROPERTIES
from vsl.lanes import (
    WIDTH,
    Bool,
    Float,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    Vec,
    active,
    clamp,
    count,
    is_nonzero,
    masked,
    maximum,
    minimum,
    normalize,
    routine,
    select,
    when,
)
from vsl.types import Stage, Type

# What a parent ray and the film see of the hit. The scheduler has yet to act on the other three.
_BLENDED = [
    channel.name
    for channel in PROPERTIES
    if channel.type in (Type.FLOAT, Type.VEC3) and channel.field not in ("Illumination", "Opacity", "Local")
] + ["Surface:Normal", "Surface:UV", "Surface:Alpha"]
_SAMPLED = [name for name, channel in CHANNELS.items() if Stage.SCATTER_SAMPLING in channel.writers]
_SAMPLED = [name for name in _SAMPLED if name.startswith("Scatter:")]
_VALUES = [name for name in CHANNELS if name.startswith("Scatter:") and name.endswith("Value")]


def _carries_photons(thread: Thread, mode: Mode) -> Bool:
    """Photons are baked before anything is shaded."""
    return thread.world.baked.photon_maps.is_null() if mode.caustics else Bool(False)


def _find_shares(thread: Thread, frame: Frame, mix: Mix) -> None:
    point = frame.point
    binding, normal, uv = point.binding, point.normal, point.uv
    point.binding = mix.shares_binding
    take_properties(thread, frame, Mode())
    point.binding, point.normal, point.uv = binding, normal, uv


def _sum_up(thread: Thread, frame: Frame, mix: Mix, mode: Mode, opacity: Float) -> None:
    """Gives the hit all sides' opacity and emission, and the diffuse light of those that share its ray."""
    for channel in PROPERTIES:
        frame[channel.name] = 0 if channel.field == "Color" else channel.initial
    frame["Surface:Opacity"], normal = opacity, Variable(Vec.filled(0), WIDTH)
    for side in each_side(frame, mix):
        own = side.frame
        side.share = select(opacity == 0, 0.0, side.share * clamp(own["Surface:Opacity"], 0.0, 1.0) / opacity)
        weight = own["Surface:Local"] * side.share
        frame["Surface:Emission"] += own["Surface:Emission"] * weight
        normal.value += own.point.normal * side.share
        # Any ratio says that the hit refracts, and leaves the media to the sides.
        with when(refracts(own)):
            frame["Surface:Eta"] = 1
        with when(side.shares_ray | _carries_photons(thread, mode)):
            diffuse = own["Surface:Diffuse"] if mode.sampling else 1
            frame["Surface:Color"] += own["Surface:Color"] * diffuse * weight
        with when(side.shares_ray):
            frame["Surface:Illumination"] += own["Surface:Illumination"] * weight
            frame["Surface:Translucent"] |= own["Surface:Translucent"]
            frame["Surface:RouletteDepth"] = maximum(
                frame["Surface:RouletteDepth"], own["Surface:RouletteDepth"]
            )
    with when(is_nonzero(normal.value)):
        frame.point.normal = normalize(normal.value)


@routine
def mix_properties(
    thread: Thread, frame: Frame, mask: VaryingBool, bindings: VaryingInt, *, mode: Mode
) -> None:
    with masked(mask):
        for mix in each_mix(thread, bindings):
            _find_shares(thread, frame, mix)
            opacity, is_crossed = Variable(Float(0), WIDTH), Variable(Bool(False), WIDTH)
            for index in count(0, mix.count):
                side = side_of(frame, mix, index)
                with when(side.share != 0):
                    own = side.frame
                    copy_hit(thread, frame, active(), own)
                    own.point.binding = mix.shares_binding + 1 + index
                    take_properties(thread, own, Mode())
                    opacity.value += side.share * clamp(own["Surface:Opacity"], 0.0, 1.0)
                    # One ray cannot enter two media.
                    crosses = refracts(own) | own["Surface:Translucent"]
                    casts = is_nonzero(own["Surface:Reflection"]) | is_nonzero(own["Surface:Transparency"])
                    side.shares_ray = (mix.may_share[index] != 0) & ~casts & ~(crosses & is_crossed.value)
                    side.is_false = Bool(False)
                    is_crossed.value |= crosses & side.shares_ray
            # The shares may add up to a rounding error less than 1.
            _sum_up(thread, frame, mix, mode, select(opacity.value > 1 - 1e-6, 1.0, opacity.value))


def _cross(thread: Thread, side: Side, mode: Mode) -> None:
    if mode.media:
        side.is_false = cross_boundaries(thread, side.frame, active())


@routine
def mix_filtering(
    thread: Thread, shadow: Frame, mask: VaryingBool, bindings: VaryingInt, *, mode: Mode
) -> None:
    """Each side's light goes on in that side's medium."""
    passed = Variable(Vec.filled(0), WIDTH)
    with masked(mask):
        for mix in each_mix(thread, bindings):
            for side in each_side(shadow, mix):
                own = side.frame
                for field in ("Direction", "Distance", "Illumination"):
                    own[f"Light:{field}"] = shadow[f"Light:{field}"]
                _cross(thread, side, mode)
                with when(~side.is_false):
                    filter_at_surface(thread, own, own, Mode(sampling=mode.sampling), Variable(Bool(False)))
                light = own["Light:Illumination"] * side.share
                if mode.opacity:
                    held, part = Part(passed.value, shadow.medium_beyond), Part(light, own.medium_beyond)
                    passed.value, shadow.medium_beyond = join(thread, held, part)
                else:
                    passed.value += light
        shadow["Light:Illumination"] = passed.value


def _each_sharing(frame: Frame, mix: Mix) -> Iterator[Side]:
    for side in each_side(frame, mix):
        with when(side.shares_ray):
            yield side


def _shared_part(frame: Frame, mix: Mix) -> Float:
    total = Variable(Float(0), WIDTH)
    for side in _each_sharing(frame, mix):
        total.value += side.share
    return total.value


@routine
def mix_scattering(
    thread: Thread, frame: Frame, mask: VaryingBool, bindings: VaryingInt, *, mode: Mode
) -> None:
    with masked(mask):
        for mix in each_mix(thread, bindings):
            total = _shared_part(frame, mix)
            for side in _each_sharing(frame, mix):
                own = side.frame
                own["Scatter:Direction"] = frame["Scatter:Direction"]
                for name in (*_VALUES, "Scatter:Density"):
                    own[name] = 0
                run_stage(thread, own, Mode(), Stage.SURFACE_SCATTERING)
                if mode.compositing:
                    own["Scatter:GlossyValue"] = glossy_value(own)
                for name in _VALUES:
                    frame[name] += own[name] * own["Surface:Local"] * side.share
                frame["Scatter:Density"] += own["Scatter:Density"] * (side.share / total)


@routine
def mix_sampling(
    thread: Thread, frame: Frame, mask: VaryingBool, bindings: VaryingInt, *, mode: Mode
) -> None:
    """Picks a side in proportion to its share."""
    with masked(mask):
        for mix in each_mix(thread, bindings):
            for side in _each_sharing(frame, mix):
                _cross(thread, side, mode)
                side.shares_ray = ~side.is_false
                with when(side.shares_ray & (refracts(side.frame) | side.frame["Surface:Translucent"])):
                    frame.medium_beyond = side.frame.medium_beyond
            total = _shared_part(frame, mix)
            left = Variable(minimum(random(thread, frame), 1 - 1e-6) * total)
            for side in _each_sharing(frame, mix):
                with when((left.value >= 0) & (left.value < side.share)):
                    _sample(thread, frame, side.frame, total)
                left.value -= side.share


def _sample(thread: Thread, frame: Frame, own: Frame, total: Float) -> None:
    own.dimension = frame.dimension + 1
    for name in _SAMPLED:
        own[name] = frame[name]
    run_stage(thread, own, Mode(), Stage.SCATTER_SAMPLING)
    for name in _SAMPLED:
        frame[name] = own[name]
    frame["Scatter:Weight"] *= own["Surface:Local"] * total
    frame.point.normal = own.point.normal
    copy_user_rays(thread, own, frame)


def _pass_through(thread: Thread, own: Frame, mode: Mode) -> None:
    own["Surface:Illumination"], own["Surface:Reflection"] = 0, 0
    own["Surface:Transparency"], own["Surface:Eta"] = 1, 1
    begin_parts(thread, own, mode)
    begin_albedo(thread, own, mode)
    begin_casting(thread, own)
    prepare_lighting(thread, own, mode)
    reflect_and_refract(thread, own, mode)


def _shade_apart(thread: Thread, frame: Frame, side: Side, mode: Mode) -> None:
    own = side.frame
    own["Ray:Weight"] = frame["Ray:Weight"] * side.share
    own.transmittance, own.has_cast, own.is_layer = frame.transmittance, frame.has_cast, frame.is_layer
    with when(~side.is_false):
        _cross(thread, side, mode)
    # The hit has added every side's emission, but this one's shaders may yet change it.
    emission = own["Surface:Emission"] * own["Surface:Local"] * side.share
    with when(thread.world.wants(Need.EMISSION) & is_nonzero(emission)):
        frame["Surface:Illumination"] -= emission * frame.found_weight
    if mode.media:
        with when(side.is_false):
            _pass_through(thread, own, mode)
    with when(~side.is_false):
        if mode.caustics:
            with when(_carries_photons(thread, mode)):
                begin_casting(thread, own)
                prepare_lighting(thread, own, mode)
                cast_photons(thread, own, mode)
        with when(~_carries_photons(thread, mode)):
            shade_hit(thread, own, mode)
    frame["Surface:Illumination"] += own["Surface:Illumination"] * side.share
    frame.has_cast, own.is_layer = own.has_cast, Bool(False)
    if mode.compositing:
        frame.parts.emission -= emission * frame.found_weight
        frame.found_light += own.found_light * side.share - emission * frame.found_weight
        for name in ALBEDOS:
            frame[name] += own[name] * side.share
        for name in LightParts.offsets:
            setattr(frame.parts, name, getattr(frame.parts, name) + getattr(own.parts, name) * side.share)


def _blend_channels(frame: Frame, mix: Mix) -> None:
    for name in _BLENDED:
        frame[name] = 0
    for index in count(0, mix.blended.length):
        frame.pointer.offset(mix.blended.items[index].target).store(VaryingFloat, 0.0)
    for side in each_side(frame, mix):
        own = side.frame
        for name in _BLENDED:
            frame[name] += own[name] * side.share
        for index in count(0, mix.blended.length):
            source, target = (each.pointer.offset(mix.blended.items[index].target) for each in (own, frame))
            target.store(VaryingFloat, target.load(VaryingFloat) + source.load(VaryingFloat) * side.share)
        for index in count(0, mix.picked.length):
            source, target = (each.pointer.offset(mix.picked.items[index].target) for each in (own, frame))
            with masked(source.load(VaryingInt) != 0):
                target.store(VaryingInt, source.load(VaryingInt))
    frame.point.normal = normalize(frame.point.normal)


@routine
def mix_finishing(
    thread: Thread, frame: Frame, mask: VaryingBool, bindings: VaryingInt, *, mode: Mode
) -> None:
    with masked(mask):
        for mix in each_mix(thread, bindings):
            seed = Variable(frame.seed)
            for side in each_side(frame, mix):
                with when(~side.shares_ray):
                    # With one seed, the sides' rays would survive roulette together, and so multiply.
                    side.frame.seed = seed.value = hashed(~seed.value)
                    _shade_apart(thread, frame, side, mode)
            _blend_channels(frame, mix)
