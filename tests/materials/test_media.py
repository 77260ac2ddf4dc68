"""Nested, overlapping and touching media, cameras inside them, and fog."""

import itertools

import numpy as np
import pytest
from pytest import approx

from pipeline import render
from tests.materials.helpers import COMPASS, box, floor, from_angle, globe, picture, seen, sun, use
from tests.support import ball, scene_of, wall

# Ink bends nothing, so a picture shows exactly how far each ray went in which medium.
INK = """
material Ink {
    param color absorption = 0
    param int priority = 0
    surface properties {
        Surface:Color = 0; Surface:Transparency = 1; Surface:Refraction = 1
        Volume:Absorption = absorption; Volume:Priority = priority
    }
}
"""
ABSORPTIONS = np.array([[0.5, 0, 0.1], [0, 0.4, 0.2], [0.1, 0.2, 0.7], [0.3, 0.3, 0]])


def inked(objects, priorities=(0, 0, 0, 0), **tables):
    materials = {
        f"ink{i}": use("Ink", absorption=list(ABSORPTIONS[i]), priority=int(priority))
        for i, priority in enumerate(priorities)
    }
    tables = {"environment": {"color": 1}, "render": {"depth": 32, "threshold": 0}, **tables}
    return {"objects": objects, "vsl": INK, "materials": materials, **tables}


def walked(origin, direction, boxes, priorities, length=100):
    """The light left after a straight walk, in which the highest box wins, then the last entered."""
    with np.errstate(divide="ignore"):
        ends = (np.array(boxes, float) - origin) / direction
    enter, leave = ends.min(axis=1).max(axis=1), ends.max(axis=1).min(axis=1)
    depth = np.zeros(3)
    for start, end in itertools.pairwise(np.sort(np.clip([0, length, *enter, *leave], 0, length))):
        inside = np.flatnonzero((enter < (start + end) / 2) & ((start + end) / 2 < leave))
        if len(inside):
            depth += ABSORPTIONS[max(inside, key=lambda i: (priorities[i], enter[i]))] * (end - start)
    return np.exp(-depth)


def assert_walks(boxes, priorities, position, look_at=(0.01, 0.02, 0.03), ground=None, size=16, fov=30):
    objects = [box(f"ink{i}", *map(list, corners)) for i, corners in enumerate(boxes)]
    objects += [] if ground is None else [floor("Emitter", ground)]
    scene = inked(objects, priorities, position=position, look_at=look_at, fov=fov, size=size)
    if ground is not None:
        scene["environment"] = {"color": 0}
    expected = []
    for direction in picture(channel="Ray:Direction", **scene).reshape(-1, 3).astype(float):
        length = 100 if ground is None else (ground - position[1]) / direction[1]
        expected.append(walked(position, direction, boxes, priorities, length) * (length > 0))
    assert np.ptp(expected) > 0.05
    np.testing.assert_allclose(picture(**scene).reshape(-1, 3), expected, atol=1e-3)


def random_boxes(random):
    low = random.uniform(-1.2, -0.1, (4, 3))
    return np.stack([low, low + random.uniform(1.3, 2, (4, 3))], axis=1)


@pytest.mark.parametrize("seed", range(6))
def test_overlapping_boxes_go_by_priority_then_by_the_last_entered(seed):
    random = np.random.default_rng(seed)
    assert_walks(random_boxes(random), random.integers(-1, 2, 4), (2, 3, 5))


@pytest.mark.parametrize("seed", range(4))
def test_a_camera_inside_overlapping_boxes(seed):
    random = np.random.default_rng(seed)
    assert_walks(
        random_boxes(random), random.permutation(4), (0, 0, 0), random.normal(size=3).tolist(), fov=120
    )


@pytest.mark.parametrize("priorities", [(0, 0, 0), (2, 1, 0), (0, 1, 2)])
def test_boxes_in_a_row_that_share_faces(priorities):
    assert_walks([((x, -1, -1), (x + 1, 1, 1)) for x in (-1.5, -0.5, 0.5)], priorities, (5, 1, 2))


@pytest.mark.parametrize("priorities", [(0, 1), (1, 0)])
@pytest.mark.parametrize("position", [(1, 5, 2), (1, -5, 2)])
def test_a_box_flush_with_the_top_of_another(priorities, position):
    assert_walks([((-1, -1, -1), (1, 1, 1)), ((-0.6, 0, -0.6), (0.6, 1, 0.6))], priorities, position)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_nested_boxes_that_all_stand_on_the_floor(count):
    boxes = [((-s, -0.5, -s), (s, s, s)) for s in (1, 0.8, 0.6)[:count]]
    assert_walks(boxes, range(count), (1, 5, 2), ground=-0.5)


@pytest.mark.parametrize("seed", range(12))
def test_boxes_on_a_grid_touch_in_every_way(seed):
    random = np.random.default_rng(seed)
    low = random.integers(-1, 1, (4, 3))
    boxes = np.stack([low, low + random.integers(1, 3, (4, 3))], axis=1)
    assert_walks(boxes, random.permutation(4), (2.13, 5.07, 3.31), ground=-1)


@pytest.mark.parametrize("seed", range(4))
def test_shadows_cross_the_same_media(seed):
    random = np.random.default_rng(seed)
    boxes, priorities = random_boxes(random), random.integers(-1, 2, 4)
    objects = [floor("Matte", -3), *(box(f"ink{i}", *map(list, corners)) for i, corners in enumerate(boxes))]
    view = {"position": (5, -2, 0), "look_at": (0, -3, 0)}
    for height in (0, 9):
        lamp = {"type": "point", "position": [0, height, 0], "falloff": False}
        result = seen(**inked(objects, priorities, lights=[lamp], **view))
        assert result == approx(
            0.8 * walked((0, -3, 0), np.array([0.0, 1, 0]), boxes, priorities, height + 3), abs=1e-3
        )


def test_false_hits_cost_no_depth():
    objects = [ball("ink0", radius=2), *(ball("ink1", radius=0.2 * i) for i in range(1, 8))]
    assert seen(**inked(objects, (1, 0), render={"depth": 3})) == approx(
        np.exp(-4 * ABSORPTIONS[0]), abs=1e-4
    )


def test_the_floor_under_water_is_dimmed_on_both_ways():
    result = seen(**inked([floor("ink0", 2), floor("Matte")], lights=[sun()], **from_angle(60)))
    assert result == approx(0.8 * np.exp(-ABSORPTIONS[0] * (4 + 2)), abs=1e-4)


@pytest.mark.parametrize(("z", "index"), [(0, 2), (1.5, 1.25), (2.001, 1), (40, 1)])
def test_the_camera_starts_in_the_medium_around_it(z, index):
    materials = {"inner": use("Glass", ior=2), "outer": use("Glass", ior=1.25)}
    view = {"position": (0, 0, z), "look_at": (0, 0, -9)}
    assert seen([ball("inner"), ball("outer", radius=2)], "Ray:Medium", materials=materials, **view) == index


def test_a_camera_between_two_panes_is_in_the_air():
    panes = [box("Glass", (-50, -50, z), (50, 50, z + 0.1)) for z in (4, 6)]
    assert seen(panes, "Ray:Medium") == 1


def test_a_camera_in_a_closed_room_under_water_is_in_the_rooms_air():
    objects = [floor("Water", 20), box("air", [-9] * 3, [9] * 3)]
    assert seen(objects, "Ray:Medium", materials={"air": use("Glass", ior=1)}) == 1


def test_each_ray_of_a_camera_shader_starts_in_its_own_medium():
    vsl = (
        INK
        + """
    material Flat {
        camera { Ray:Origin = (Camera:Pixel.x - 1.5, 0, 0); Ray:Direction = (0, 0, -1) }
    }"""
    )
    scene = inked([box("ink0", (0.5, -1, -2), (9, 1, 2))], camera={"material": "Flat"}) | {"vsl": vsl}
    expected = [np.ones(3)] * 2 + [np.exp(-2 * ABSORPTIONS[0])] * 2
    np.testing.assert_allclose(picture(size=4, **scene)[0], expected, atol=1e-4)


FOG, DENSITY = np.array([0.5, 0.6, 0.7]), np.array([0.1, 0.2, 0.3])


def foggy(objects, falloff=0, medium="fog", **tables):
    materials = {"fog": use("Fog", color=list(FOG), density=list(DENSITY), falloff=falloff)}
    return seen(objects, materials=materials, render={"medium": medium}, **tables)


def through_fog(light, way):
    return FOG + (light - FOG) * np.exp(-DENSITY * way)


def test_fog_fills_the_scene():
    assert foggy([wall(0, "Emitter")]) == approx(through_fog(1, 5), abs=1e-5)
    assert foggy([wall(0, "Mirror"), wall(7, "Emitter")]) == approx(through_fog(1, 12), abs=1e-5)
    assert foggy([], environment={"color": 9}) == approx(FOG)


def test_fog_fills_an_object_and_stays_out_of_glass():
    assert foggy([ball("fog")], medium=None, environment={"color": 1}) == approx(through_fog(1, 2), abs=1e-5)
    materials = {"fog": use("Fog", color=list(FOG), density=list(DENSITY)), "air": use("Glass", ior=1)}
    result = seen([ball("air"), wall(-2, "Emitter")], materials=materials, render={"medium": "fog"})
    assert result == approx(through_fog(1, 5), abs=1e-5)


def test_fog_does_not_keep_the_index_of_glass_in_which_it_was_entered():
    objects = [ball("Glass"), box("clear", (-9, -9, -9), (9, 9, 0)), wall(-2, "Meter")]
    vsl = "material Meter { surface properties { Surface:Color = 0; Surface:Illumination = Ray:Medium } }"
    materials = {"clear": use("Fog", density=0)}
    result = seen(objects, vsl=vsl, materials=materials, render={"reflection_depth": 0})
    assert result == approx([0.96**2] * 3)


def test_the_near_plane_may_cut_into_a_medium():
    result = seen(**inked([ball("ink0")], camera={"near": 4.5}))
    assert result == approx(np.exp(-1.5 * ABSORPTIONS[0]), abs=1e-4)


def test_even_fog_dims_lamps_but_not_the_sun():
    lamp = {"type": "point", "position": [0, 0, 2], "color": 4}
    assert foggy([wall(0, "Matte")], lights=[lamp]) == approx(
        through_fog(0.8 * np.exp(-2 * DENSITY), 5), abs=1e-4
    )
    assert foggy([wall(0, "Matte")], lights=[sun(1, (0, 0, -1))]) == approx(through_fog(0.8, 5), abs=1e-5)


@pytest.mark.parametrize("sheet", [False, True])
@pytest.mark.parametrize(
    ("medium", "falloff", "to_sun", "to_camera"),
    [("fog", 0, 0, 1), ("fog", 0.5, 2 * 2, 2 * (1 - np.exp(-0.5))), (None, 0, 2 * 3, 1)],
)
def test_fog_with_a_top_dims_the_sun_and_a_clear_sheet_changes_nothing(
    medium, falloff, to_sun, to_camera, sheet
):
    vsl = "material Clear { surface properties { Surface:Color = 0; Surface:Transparency = 1 } }"
    objects = [floor("Matte"), *[floor("Clear", 2), floor("Clear", 20)] * sheet]
    objects += [] if medium else [floor("fog", 3)]
    result = foggy(objects, falloff, medium, vsl=vsl, lights=[sun(1, (3**0.5, -1, 0))], position=(0, 1, 0))
    assert result == approx(through_fog(0.4 * np.exp(-DENSITY * to_sun), to_camera), abs=1e-4)


def test_height_fog_can_be_seen_through_from_far_above():
    assert foggy([floor("Emitter")], 0.5, position=(0, 500, 0)) == approx(through_fog(1, 2), abs=1e-4)


def test_fog_thins_with_height():
    down = foggy([floor("Emitter")], 0.5, **from_angle(60))
    assert down == approx(through_fog(1, 2 * (1 - np.exp(-0.5 * 2.5)) / 0.5), abs=1e-5)
    up = foggy([], 0.5, position=(0, 1, 0), look_at=(0, 2, 0), environment={"color": 1})
    assert up == approx(through_fog(1, np.exp(-0.5) / 0.5), abs=1e-5)
    assert foggy([], 0.5, position=(0, 1, 0), look_at=(0, 0, 0)) == approx(FOG)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("other", "index"), [("Water", 1.5), ("Fog", 1.5), ("dense", 2)])
def test_of_two_flush_faces_the_one_that_fills_the_space_is_shaded(other, index, order):
    objects = [box("Glass", (-1, -1, -1), (1, 1, 0)), box(other, (-2, -2, -2), (2, 2, 0))][::order]
    materials = {"dense": use("Glass", ior=2, priority=1)}
    assert picture(objects, 9, "Surface:Refraction", materials=materials, fov=15) == approx(index)


@pytest.mark.parametrize("order", [1, -1])
def test_a_tinted_sheet_on_glass_tints_and_the_glass_still_bends(order):
    vsl = COMPASS + "material Film { surface properties { Surface:Color = 0; Surface:Transparency = 0.5 } }"
    objects = [floor("Glass"), floor("Film")][::order]
    result = seen(objects, vsl=vsl, environment={"material": "Compass"}, **from_angle(30))
    assert result == approx([-0.5 / 3, -0.5 * np.sqrt(8 / 9), 0], abs=1e-5)


def test_two_copies_of_a_curved_mesh_in_one_place_leave_no_speckle():
    shape = globe("ink0", 40, 60, smooth=False)
    alone = picture(**inked([shape | {"material": "ink1"}], fov=25))
    both = picture(**inked([shape, shape | {"material": "ink1"}], (0, 1), fov=25))
    assert alone[12, 12] == approx(np.exp(-2 * ABSORPTIONS[1]), abs=0.01)
    np.testing.assert_allclose(both, alone, atol=1e-3)


def test_no_dark_spot_where_a_ball_rests_on_the_floor():
    view = {"position": (0, 1, 0), "fov": 1, "lights": [sun()], "environment": {"color": 0}}
    assert picture(**inked([floor("Matte"), ball("ink0", (0, 1, 0))], **view)) == approx(
        np.broadcast_to(0.8 * np.exp(-3 * ABSORPTIONS[0]), (24, 24, 3)), abs=1e-3
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_camera_is_in_a_fog_that_fills_its_room_exactly(order):
    room = [box(material, (-7, -7, -2), (7, 7, 7)) for material in ("Emitter", "fog")][::order]
    assert seen(room, materials={"fog": use("Fog", color=0, density=0.1)}) == approx(
        [np.exp(-0.7)] * 3, rel=1e-3
    )


def test_lanes_that_enter_one_glass_keep_their_own_media():
    vsl = """
    material Halves : Glass { surface properties {
        default()
        Surface:Reflection = 0; Surface:Transparency = 1
        Volume:Absorption = Surface:Position.x > 0 ? 1 : 2
    } }
    """
    slab = {"shape": "box", "min": [-9, -9, -1], "max": [9, 9, 0], "material": "Halves"}
    scene = scene_of(
        [slab], vsl, fov=0.01, environment={"color": 1}, render={"size": [4, 4], "filter": "box"}
    )
    assert render(scene).image[..., 0] == approx(np.exp(np.tile([-2, -2, -1, -1], (4, 1))), rel=1e-4)
