import numpy as np
import pytest

from pipeline.geometry import build
from pipeline.geometry.primitives.distance_field import FewFloats, FewPoints, FieldQuery, closure_address
from pipeline.shapes import Sdf, Sphere
from tests.geometry.brute_force import nearest
from tests.geometry.tracing import bundles, cast, leave, unit
from vsl.builtins.elementary import exp
from vsl.lanes import Pointer, Vec, length, minimum, routine


@routine
def field(context: Pointer, values: Pointer, query: FieldQuery, few_points: FewPoints, *, name) -> FewFloats:
    return query.answer(few_points, lambda point: distance_to(name, *point))


def distance_to(name, x, y, z):
    reach = length(Vec(x, y, z))
    wire = length(Vec(length(Vec(x, z)) - 1, y)) - 0.02
    if name == "wall":
        # From a thousandth of its box down to a fifty-thousandth, over a floor that also steers the steps.
        return minimum(abs(z) - exp(2 * x) * 1.4e-4, z + 0.5) * 0.999
    if name in ("wire", "aside"):
        return wire if name == "wire" else length(Vec(x - 50, y, z)) - 1
    return {"ball": reach - 1, "pea": reach - 0.5, "nan": reach * np.nan, "zero": reach * 0}[name]


def with_fields(shapes):
    geometry = build(shapes)
    geometry.set_fields([closure_address(field.address(name=shapes[n].function)) for n in geometry.fields])
    return geometry


@pytest.mark.parametrize("spread", [0.002, 0.3])
@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
def test_fields_match_the_spheres_that_they_describe(size, spread):
    rng = np.random.default_rng(0)
    places = [
        {"scale": tuple(rng.uniform(0.3, 0.6, 3) * size), "translate": tuple(rng.uniform(-1, 1, 3) * size)}
        for _ in range(10)
    ]
    geometry = with_fields([Sdf(function=("ball", "pea")[n % 2], **place) for n, place in enumerate(places)])
    origins, directions = bundles(rng, 100, size, spread)
    spheres = [Sphere(radius=(1, 0.5)[n % 2], **place) for n, place in enumerate(places)]
    distances, ids, normals = nearest(spheres, origins, directions)
    hits, met = cast(geometry, origins, directions), ids > 0
    assert hits.object_id.tolist() == ids.tolist()
    np.testing.assert_allclose(hits.distance[met], distances[met], atol=1e-4 * size)
    outward = hits.normal * np.where(hits.entering, 1, -1)[:, None]
    np.testing.assert_allclose(outward[met], normals[met], atol=3e-3)
    assert (cast(geometry, origins, directions, "occluded").blocked != 0).tolist() == met.tolist()


def boxed(name, half, **place):
    return with_fields([Sdf(function=name, min=(-half,) * 3, max=(half,) * 3, **place)])


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("name", "x", "half"), [("ball", 0, 100), ("ball", 0, 1e6), ("aside", 50, 1000)])
def test_loose_bounds_move_no_hit_and_skew_no_normal(name, x, half, size):
    rng, middle = np.random.default_rng(2), np.array([x, 0, 0])
    normals = unit(rng.normal(size=(1000, 3)))
    # From head-on to 84 degrees off it.
    backs = unit(
        unit(np.cross(normals, rng.normal(size=normals.shape))) + rng.uniform(0.1, 3, (1000, 1)) * normals
    )
    geometry = boxed(name, half, scale=(size,) * 3)
    hits = cast(geometry, (middle + normals + 4 * backs) * size, -backs)
    np.testing.assert_allclose(hits.position / size, middle + normals, atol=1e-3)
    np.testing.assert_allclose(hits.normal, normals, atol=3e-3)
    assert not leave(geometry, hits, backs).hit.any()
    np.testing.assert_allclose(leave(geometry, hits, -normals, side=-1).distance / size, 2, atol=0.02)


@pytest.mark.parametrize("running", [0, 1, 3, 4, 5])
def test_a_hit_does_not_depend_on_how_many_lanes_run(running):
    rng, geometry = np.random.default_rng(3), boxed("wire", 1.5)
    turns = rng.uniform(0, 2 * np.pi, 1600)
    aims = np.column_stack([np.cos(turns), 0 * turns, np.sin(turns)]) + rng.normal(size=(1600, 3)) * 0.02
    origins = unit(rng.normal(size=aims.shape)) * 4
    mask = rng.permuted(np.tile(np.arange(16) < running, (100, 1)), axis=1).ravel()
    whole, some = (cast(geometry, origins, unit(aims - origins), mask=each) for each in (True, mask))
    assert 0.3 < whole.hit.mean() < 0.9 and np.array_equal(some.hit, whole.hit & mask)
    for name in ("distance", "position", "normal"):
        assert np.array_equal(getattr(some, name)[some.hit], getattr(whole, name)[some.hit])


def test_loose_bounds_lose_no_thin_wire():
    turns = np.linspace(0, 2 * np.pi, 200)
    middles = np.column_stack([np.cos(turns), 0 * turns, np.sin(turns)])
    assert cast(boxed("wire", 1e4), (1, 2, 5), unit(middles - (1, 2, 5))).hit.all()


@pytest.mark.parametrize("slant", [0, 0.3, 1])
@pytest.mark.parametrize("back", [0.003, 0.1, 3])
def test_no_thin_wall_is_stepped_over(back, slant):
    aims, direction = np.linspace((-0.98, 0, 0), (0.98, 0, 0), 2000), unit((0, slant, -1))
    hits = cast(boxed("wall", 1), aims - back * direction, direction)
    np.testing.assert_allclose(hits.position[:, 2], np.exp(2 * aims[:, 0]) * 1.4e-4, atol=1e-5)


@pytest.mark.parametrize("fields", [3, 20])
def test_fields_among_solids_whether_they_are_listed_or_in_the_tree(fields):
    rng = np.random.default_rng(4)
    places = [
        {"scale": (rng.uniform(0.1, 0.5),) * 3, "translate": tuple(rng.uniform(-1, 1, 3))} for _ in range(25)
    ]
    spheres = [Sphere(**place) for place in places]
    geometry = with_fields([Sdf(function="ball", **place) for place in places[:fields]] + spheres[fields:])
    assert geometry.features.brute_force == (fields == 3)
    origins, directions = bundles(rng, 100, 1, 0.5)
    distances, ids, _ = nearest(spheres, origins, directions)
    hits = cast(geometry, origins, directions)
    assert hits.object_id.tolist() == ids.tolist()
    np.testing.assert_allclose(hits.distance[ids > 0], distances[ids > 0], atol=1e-4)
    geometry.set_opaque([False])
    assert (cast(geometry, origins, directions, "occluded").crossed != 0).tolist() == (ids > 0).tolist()


def test_rays_leave_a_field_outwards_and_cross_its_inside():
    rng = np.random.default_rng(1)
    geometry, inward = with_fields([Sdf(function="ball")]), unit(rng.normal(size=(1000, 3)))
    hits = cast(geometry, -1000 * inward, inward)
    grazing = unit(unit(np.cross(hits.normal, rng.normal(size=inward.shape))) + 0.002 * hits.normal)
    assert not leave(geometry, hits, grazing).hit.any()
    exits = leave(geometry, hits, inward, side=-1)
    np.testing.assert_allclose(exits.distance, 2, atol=1e-4)
    assert not exits.entering.any()


@pytest.mark.parametrize("name", ["nan", "zero"])
def test_a_function_that_makes_no_sense_is_missed(name):
    assert not cast(with_fields([Sdf(function=name)]), (0, 0, 5), (0, 0, -1)).hit.any()
