"""Sets up light sampling: the trees over listed lights and emitters, and the sky's table.

The sky and varying emitters are measured by running the scene's own shaders.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pipeline.geometry import Geometry
from pipeline.rendering.emitter_records import EmitterTable, emitter_table
from pipeline.rendering.light_records import MOST_VISITED_LIGHTS, tree_lights
from pipeline.rendering.light_tree_builder import LightBounds, build_light_tree
from pipeline.rendering.material_constants import MaterialConstants
from pipeline.rendering.threads import Worker
from pipeline.rendering.world_record import WorldRecord
from pipeline.scene.lights import AnyLight
from pipeline.scene.settings import Environment
from pipeline.scheduler.baked.small_emitters import SmallEmitters, emitted_irradiance
from pipeline.scheduler.emitters import Emitters, EmitterShape, emitter_density, sample_emitters
from pipeline.scheduler.light_surveys import measure_emitters, measure_sky
from pipeline.scheduler.scene_queries import GRID_LOOKUPS
from pipeline.scheduler.sky_light import sample_sky
from pipeline.scheduler.world import Mode

# Runs native work, and raises any fault that a shader met.
Runner = Callable[[Callable[[Worker], None]], None]

# The table of a `background` shader; an image's has the image's size, up to the largest.
_SHADED_SKY, _LARGEST_SKY = (1024, 512), (4096, 2048)
# The table holds what is above this many times the sky's mean.
_SKY_FLOOR = 1.5
_EVEN_SKY = 0.05
# An emitter that looked darker than this share of the mean is still sampled as if it were so bright.
_LEAST_RADIANCE = 0.1
# To the irradiance grid, an emitter is small if it fills fewer steradians than this at the scene's radius.
_SMALL_EMITTER = 0.06


def _bound_listed(records: np.ndarray, lights: Sequence[AnyLight]) -> LightBounds:
    is_area, u, v = records["area"] > 0, records["u"].astype(float), records["v"].astype(float)
    half_diagonal = np.maximum(np.linalg.norm(u + v, axis=1), np.linalg.norm(u - v, axis=1)) / 2
    # A light's own shader may shine any way.
    is_plain = np.array([light.material is None for light in lights])
    focus = np.where(is_area, 1, np.clip((1 + records["cone"][:, 0]) / 2, 0, 0.999)) * is_plain
    # The tree takes this share of a light's power to go along its axis.
    peak = (focus + np.sqrt(focus**2 + (1 - focus**2) / 4)) / 2
    intensity = abs(records["color"].astype(float)).mean(axis=1) * np.where(
        is_area, records["area"] / math.pi, 1
    )
    radius = np.where(is_area, half_diagonal, records["radius"])
    return LightBounds(
        records["position"] + (u + v) / 2, radius, records["axis"] * focus[:, None], intensity / peak
    )


def _tree_of(chosen: np.ndarray, bounds: LightBounds) -> np.ndarray:
    """The nodes over some lights, whose leaves have these numbers."""
    nodes = build_light_tree(bounds).nodes
    is_leaf = nodes["children"] < 0
    nodes["children"][is_leaf] = ~chosen[~nodes["children"][is_leaf]]
    return nodes


def set_listed_lights(world: WorldRecord, lights: Sequence[AnyLight]) -> None:
    records = world.lights[: len(lights)]

    def tree_over(chosen: np.ndarray) -> int:
        return world.keep(_tree_of(chosen, _bound_listed(records[chosen], [lights[each] for each in chosen])))

    picked, visited = tree_lights(lights), np.arange(len(lights), dtype=np.int32)
    if len(picked) > MOST_VISITED_LIGHTS:
        visited = np.delete(visited, picked)
        world.update(light_tree=tree_over(np.array(picked)))
    world.update(visited_lights=world.keep(visited), visited_count=len(visited))
    if len(area_lights := np.flatnonzero(records["area"] > 0)):
        world.update(area_light_tree=tree_over(area_lights))


def set_emitters(
    world: WorldRecord,
    geometry: Geometry,
    chosen: np.ndarray,
    constants: MaterialConstants,
    mode: Mode,
    run: Runner,
) -> None:
    viewer, reach = world.fields["view"]["position"].astype(float), float(world.fields["reach"])
    table, header = emitter_table(geometry.flat, chosen, constants, viewer, reach), Emitters.allocate()
    header["records"], header["numbers"] = world.keep(table.records), world.keep(table.numbers)
    header["first_parts"] = world.keep(table.first_parts)
    world.update(emitters=world.keep(header))
    brightness = np.nan_to_num(abs(table.records["radiance"]).mean(axis=1), nan=-1)
    if len(varying := np.flatnonzero(brightness < 0).astype(np.int32)):
        brightness[varying] = _measured_brightness(table.records[varying], table.bounds, varying, run)
    tree = build_light_tree(table.bounds._replace(power=table.bounds.power * brightness))
    table.records["link"], header["tree"] = tree.links, world.keep(tree.nodes)
    world.update(sample_emitters=sample_emitters.address(), emitter_density=emitter_density.address())
    if constants.lookups & {*GRID_LOOKUPS, "surface_cache"}:
        _set_small_emitters(world, geometry, table, brightness, mode)


def _set_small_emitters(
    world: WorldRecord, geometry: Geometry, table: EmitterTable, brightness: np.ndarray, mode: Mode
) -> None:
    """An object's area, with each side counted, is four times the mean area that it shows."""
    primitives = table.records["primitive"]
    objects, radius = geometry.flat.primitives["object_id"][primitives], math.dist(*geometry.bounds) / 2
    areas = np.bincount(objects, table.bounds.power)[objects]
    if len(chosen := np.flatnonzero(areas / 4 < _SMALL_EMITTER * radius**2)):
        bounds = table.bounds._replace(power=table.bounds.power * brightness)
        tree = _tree_of(chosen, LightBounds(*(each[chosen] for each in bounds)))
        is_small, record = np.zeros(len(table.numbers), np.int32), SmallEmitters.allocate()
        is_small[primitives[chosen]] = 1
        record[0] = world.keep(tree), world.keep(is_small), emitted_irradiance.address(mode=mode)
        world.update(small_emitters=world.keep(record))


def _measured_brightness(
    records: np.ndarray, bounds: LightBounds, numbers: np.ndarray, run: Runner
) -> np.ndarray:
    """Each emitter is looked at from a point near it, which lies off its plane if it has one."""
    values = records["values"].astype(float)
    spanned = np.cross(values[:, 3:6] - values[:, :3], values[:, 6:9] - values[:, :3])
    side = np.where((records["shape"] == EmitterShape.TRIANGLE)[:, None], spanned, values[:, 4:7] + 0.3)
    side /= np.maximum(np.linalg.norm(side, axis=1, keepdims=True), 1e-300)
    eyes = (bounds.center[numbers] + side * 1.5 * bounds.radius[numbers, None]).astype(np.float32)
    measured, native = np.zeros(len(numbers), np.float32), measure_emitters.native()
    run(lambda worker: native(worker.memory, numbers, eyes, measured, len(numbers)))
    measured = np.nan_to_num(measured, posinf=0)
    return np.maximum(measured, _LEAST_RADIANCE * (measured.mean(dtype=float) or 1))


def _cdf(weights: np.ndarray) -> np.ndarray:
    """Along the last axis, from 0 to 1."""
    sums = np.cumsum(weights, axis=-1, dtype=float)
    cdf = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1), np.float32)
    cdf[..., 1:] = sums / np.maximum(sums[..., -1:], 1e-300)
    return cdf


def set_sky(
    world: WorldRecord, environment: Environment, image_size: tuple[int, int] | None, run: Runner
) -> None:
    table = world.fields["sky"]
    world.update(sample_sky=sample_sky.address())
    if image_size is None and environment.material is None:
        return
    size = np.maximum(image_size or 0, _SHADED_SKY if environment.material else 1)
    table["width"], table["height"] = width, height = np.minimum(size, _LARGEST_SKY)
    table["turns"] = environment.rotation / 360 % 1
    brightness, native = np.zeros((height, width), np.float32), measure_sky.native()
    run(lambda worker: native(worker.memory, brightness))
    brightness = np.nan_to_num(brightness, posinf=0)
    areas = np.sin((np.arange(height) + 0.5) * math.pi / height)
    areas /= areas.sum() * width
    whole = brightness.sum(axis=1, dtype=float) @ areas
    weights = np.maximum(brightness - np.float32(_SKY_FLOOR * whole), 0)
    # What is left would add little variance if the BSDF's ray alone had to find it.
    if not np.square(weights, dtype=float).sum(axis=1) @ areas > _EVEN_SKY * whole**2:
        return
    weights *= areas.astype(np.float32)[:, None]
    row_weights = weights.sum(axis=1, dtype=float)
    table["first_row"], table["last_row"] = np.flatnonzero(row_weights)[[0, -1]]
    # In quarters, so that four stratified samples divide exactly between the table and the rest.
    table["share"] = np.clip(round(4 * row_weights.sum() / whole), 1, 3) / 4
    densities = weights * np.float32(width * height / (2 * math.pi**2 * row_weights.sum()))
    table["densities"] = world.keep(
        np.pad(np.pad(densities, ((0, 0), (1, 1)), "wrap"), ((1, 1), (0, 0)), "edge")
    )
    table["row_cdf"], table["column_cdfs"] = world.keep(_cdf(row_weights)), world.keep(_cdf(weights))
