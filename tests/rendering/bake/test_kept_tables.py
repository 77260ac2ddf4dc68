"""Tables are kept between renders. The picture must be the one that a fresh bake gives."""

import numpy as np
import pytest

from pipeline import render, render_frames, write_image
from pipeline.rendering.bake import baker
from pipeline.rendering.bake.sizes import sizes_for
from tests.rendering.bake.test_lookups import QUICK
from tests.support import ball, scene_of

VSL = """material Bounced {
    param color color = 0.5
    surface properties { Surface:Color = color }
    surface finishing { Surface:Illumination += color * irradiance(Surface:Position, Surface:Normal) }
}
material Ticking { surface properties { Surface:Color = 0; Surface:Illumination = Scene:Frame } }
material Watched { surface properties { Surface:Color = 0; Surface:Illumination = Camera:Position.z } }"""
ROOM = {"shape": "box", "min": [-2, -1, -2], "max": [2, 1, 2], "material": "walls"}


def room(lamp="Bounced", z=1.5, color=0.5, power=1, center=(0, -0.5, -1), **tables):
    return scene_of(
        [ROOM, ball(lamp, center, 0.5)],
        VSL,
        position=(0, 0, z),
        fov=80,
        materials={"walls": {"use": "Bounced", "color": color}},
        lights=[{"type": "point", "position": [0, 0.8, 0], "color": power}],
        **{"render": {"size": [8, 8]}, "bake": QUICK} | tables,
    )


@pytest.fixture
def bakes(monkeypatch):
    calls, bake = [], baker.IrradianceGrid.bake
    monkeypatch.setattr(baker.IrradianceGrid, "bake", lambda grid: calls.append(bake(grid)))
    baker._kept.clear()
    return calls


@pytest.mark.parametrize(
    ("before", "change", "is_kept"),
    [
        ({}, {}, True),
        ({}, {"z": 1.6}, True),
        ({}, {"z": 0.6}, True),
        ({}, {"render": {"size": [8, 8], "samples": 2, "frame": 3}}, True),
        ({}, {"color": 0.6}, False),
        ({}, {"power": 2}, False),
        ({}, {"center": (0, -0.5, -0.9)}, False),
        ({}, {"render": {"size": [8, 8], "ambient": 0.1}}, False),
        ({}, {"bake": QUICK | {"bounces": 1}}, False),
        ({"lamp": "Watched"}, {"z": 1.6}, False),
    ],
)
def test_tables_are_kept_unless_what_they_depend_on_changes(before, change, is_kept, bakes):
    render(room(**before))
    again = render(room(**before | change)).image
    assert len(bakes) == (1 if is_kept else 2)
    baker._kept.clear()
    np.testing.assert_array_equal(again, render(room(**before | change)).image)


@pytest.mark.parametrize(("lamp", "expected"), [("Bounced", 1), ("Ticking", 2)])
def test_frames_share_tables_unless_a_shader_reads_the_clock(lamp, expected, bakes):
    list(render_frames(room(lamp), [1, 2]))
    assert len(bakes) == expected


def walk_past_balls(places, **path):
    objects = [{"shape": "plane", "material": "Bounced"}, *(ball("black", (x, 1, 0)) for x in places)]
    keys = [{"path": f"camera.{key}", "frames": [1, 9], "values": values} for key, values in path.items()]
    tables = {"environment": {"color": 2}, "materials": {"black": {"use": "Emitter", "color": 0}}}
    return scene_of(objects, VSL, fov=40, render={"size": [12, 12]}, bake=QUICK, keys=keys, **tables)


def test_a_keyed_camera_bakes_once_and_a_frame_is_the_same_on_its_own(bakes):
    scene = walk_past_balls([0], position=[[-4, 3, 4], [5, 3, 1]])
    results = dict(render_frames(scene, range(1, 10), channels=["Surface:Position"]))
    assert len(bakes) == 1
    np.testing.assert_array_equal(render(scene, frame=6).image, results[6].image)
    for result in results.values():
        # A unit ball hides d ** -3 of the sky from the floor.
        distances = np.linalg.norm(result.channels["Surface:Position"] - [0, 1, 0], axis=-1)
        is_floor = distances > 1.2
        np.testing.assert_allclose(result.image[is_floor, 0], 1 - distances[is_floor] ** -3, atol=0.15)


def test_a_long_walk_is_baked_in_stretches(bakes):
    path = {"position": [[0, 2, 4], [96, 2, 4]], "look_at": [[0, 0, 0], [96, 0, 0]]}
    list(render_frames(walk_past_balls(range(0, 97, 3), **path), range(1, 10)))
    assert 1 < len(bakes) <= 4


def test_a_changed_sky_image_is_noticed(tmp_path):
    for brightness in (1, 3):
        write_image(path := tmp_path / f"{brightness}.exr", np.full((4, 8, 3), brightness, np.float32))
        scene = scene_of([ball("Bounced")], VSL, environment={"image": str(path)}, bake=QUICK)
        np.testing.assert_allclose(render(scene).image, brightness / 2, rtol=0.01)


def test_sizes_follow_the_picture_unless_they_are_given():
    small, large = (sizes_for(scene_of(render={"size": size})) for size in ([128, 128], [1920, 1080]))
    assert all(np.less(small, large))
    assert sizes_for(scene_of(render={"size": [1920, 1080]}, bake={"photons": 7})) == large._replace(
        photons=7
    )
