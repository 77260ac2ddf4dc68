"""No search for coincident surfaces may be skipped where it would have found one."""

import numpy as np
import pytest

from pipeline import render
from pipeline.geometry import build, flatten, scene_geometry
from pipeline.geometry.contact_regions import contact_regions
from pipeline.geometry.primitive_bounds import references_of
from pipeline.shapes import Box, Plane, Sphere
from tests.support import scene_of


def regions_of(*shapes):
    flat = flatten(shapes)
    planes = [(each.point, each.normal) for each in shapes if isinstance(each, Plane)]
    return contact_regions(flat, references_of(flat)[0], np.array(planes, float).reshape(-1, 2, 3))[1:]


def test_a_ball_on_a_floor_touches_only_at_its_foot():
    ball, floating, floor = regions_of(Sphere(center=(0, 1, 0)), Sphere(center=(5, 2, 0)), Plane())
    np.testing.assert_allclose([ball["low"], ball["high"]], [(-1, 0, -1), (1, 0, 1)], atol=1e-3)
    assert ball["low"][1] < 0 < ball["high"][1]
    assert (floating["low"] > floating["high"]).all()
    assert floor["margin"] == 0


def test_boxes_touch_where_they_share_a_face():
    left, _ = regions_of(Box(min=(0, 0, 0), max=(1, 2, 2)), Box(min=(1, 1, 0), max=(2, 3, 1)))
    np.testing.assert_allclose([left["low"], left["high"]], [(1, 1, 0), (1, 2, 1)], atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_region_holds_every_point_of_a_slanted_plane_in_the_box(seed):
    rng = np.random.default_rng(seed)
    point, normal = rng.uniform(-0.9, 0.9, 3), rng.normal(size=3)
    normal /= np.linalg.norm(normal)
    region, _ = regions_of(Sphere(), Plane(point=tuple(point), normal=tuple(normal)))
    places = rng.uniform(-2, 2, (5000, 3))
    places -= np.outer((places - point) @ normal, normal)
    places = places[abs(places).max(axis=1) <= 1]
    assert len(places) and ((region["low"] <= places) & (places <= region["high"])).all()


def test_regions_follow_a_moving_object():
    def shapes(x):
        return [Sphere(translate=(x, 0, 0)), Sphere(center=(5, 0, 0)), Sphere(center=(9, 0, 0))]

    geometry = build(shapes(0), moving=[0])
    geometry.set_opaque([False])
    assert geometry.move(shapes(3))
    np.testing.assert_allclose(geometry._contacts["low"][1:3], [(4, -1, -1)] * 2, atol=1e-3)


@pytest.mark.parametrize("shift", [0, 300])
def test_stacked_glass_looks_the_same_as_with_every_search(monkeypatch, shift):
    cells = np.argwhere(np.random.default_rng(0).random((3, 3, 3)) < 0.5) + np.array([shift, 0, 0])
    blocks = [
        {
            "shape": "box",
            "min": cell.tolist(),
            "max": (cell + 1).tolist(),
            "material": ("Glass", "Water")[n % 2],
        }
        for n, cell in enumerate(cells)
    ]
    scene = {
        "objects": [*blocks, {"shape": "plane", "material": "Checker"}],
        "lights": [{"type": "distant", "direction": [1, -2, -1]}],
        "environment": {"color": 0.5},
        "camera": {"position": [shift + 6, 4, 7], "look_at": [shift + 2, 1, 1.5]},
        "render": {"size": [32, 24], "samples": 4},
    }
    culled = render(scene).image
    monkeypatch.setattr(scene_geometry, "MOST_OBJECTS", 0)
    # Another object, far away, so that no geometry is reused.
    scene["objects"].append({"shape": "sphere", "center": [0, -50, 0]})
    assert np.array_equal(culled, render(scene).image)


def test_a_vast_ground_searches_as_far_as_its_own_rounding_for_a_small_decal():
    ground = {"shape": "sphere", "center": [0, -1000, 0], "radius": 1000, "material": "Matte"}
    decal = {
        "shape": "disc",
        "radius": 0.1,
        "normal": [0, 1, 0],
        "center": [0, -1e-4, 0],
        "material": "Decal",
    }
    vsl = "material Decal { surface properties { Surface:Color = (1, 0, 0); Surface:Opacity = 0.9 } }"
    lights = [{"type": "distant", "direction": [0, -1, 0]}]
    view = {"position": (0, 0.3, 0.4), "fov": 5, "lights": lights, "render": {"size": [8, 8]}}
    image = render(scene_of([ground, decal], vsl, **view)).image
    assert (image[..., 1] < 0.2 * image[..., 0]).all()
