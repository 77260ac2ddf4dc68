import base64
import json
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline import Render, render, render_frames
from pipeline.debug import trace_pixel
from pipeline.geometry import Geometry
from pipeline.rendering.motion_blur import instants
from tests.support import scene_of

VSL = """
material White { surface finishing { Surface:Illumination = 1 } }
material Wipe {
    surface finishing { Surface:Illumination = Surface:Position.x < 16 * (Scene:Time * 24 - 1) ? 1 : 0 }
}
"""
# A pixel is one unit wide, and at frame 2 the edge is in the middle, going 16 pixels a frame.
VIEW = {"position": (0, 0, 0.5), "fov": 90}
SETTINGS = {"size": [16, 1], "samples": 128, "filter": "box", "frame": 2, "shutter": 0.5}
LEFT_HALF = {
    "shape": "rectangle",
    "corner": [-99, -9, 0],
    "u": [99, 0, 0],
    "v": [0, 18, 0],
    "material": "White",
}
# Out of sight, so that the edge is a small part of the scene.
CROWD = [{"shape": "sphere", "center": [n, 0, 9], "material": "White"} for n in range(70)]
RAMP = np.clip(0.5 - (np.arange(16) - 7.5) / 8, 0, 1)


def key(path, first, last, **more):
    return {"path": path, "frames": [1, 3], "values": [first, last], **more}


SLIDE = key("objects.0.translate", [-16, 0, 0], [16, 0, 0])
MOTIONS = {
    "object": ([LEFT_HALF], [SLIDE]),
    "object among many": ([LEFT_HALF, *CROWD], [SLIDE]),
    "camera": (
        [LEFT_HALF],
        [key("camera.position", [16, 0, 0.5], [-16, 0, 0.5]), key("camera.look_at", [16, 0, 0], [-16, 0, 0])],
    ),
    "time": ([{"shape": "plane", "normal": [0, 0, 1], "material": "Wipe"}], []),
}


def edge(motion="object", **changes):
    objects, keys = MOTIONS[motion]
    return scene_of(objects, VSL, keys=keys, render=SETTINGS | changes, **VIEW)


@pytest.mark.parametrize("motion", MOTIONS)
def test_a_moving_edge_is_a_ramp_as_long_as_its_travel(motion):
    np.testing.assert_allclose(render(edge(motion)).image[0, :, 0], RAMP, atol=0.015)


def test_adaptive_sampling_sees_all_of_the_interval():
    image = render(edge(samples=1024, noise=0.2)).image
    np.testing.assert_allclose(image[0, :, 0], RAMP, atol=0.06)


def test_frames_are_the_stills():
    scene = edge("object among many", samples=6)
    for frame, result in render_frames(scene, [3, 2, 1]):
        np.testing.assert_array_equal(result.image, render(scene, frame=frame).image)


def test_frames_take_settings_for_one_call():
    scene = edge()
    ((_, result),) = render_frames(scene, [2], shutter=0)
    assert result.image[0, :, 0].tolist() == [1] * 8 + [0] * 8
    assert scene.render.shutter == 0.5


def test_what_stays_still_is_built_once(monkeypatch):
    built, original = [], Geometry.__init__
    monkeypatch.setattr(Geometry, "__init__", lambda *arguments: built.append(original(*arguments)))
    scene = edge("object among many", samples=6)
    # So that no geometry is kept from another test.
    scene.objects[-1].radius = 0.7
    render(scene)
    assert len(built) == 1


def test_ids_are_those_of_the_frames_own_time():
    ids = render(edge(samples=17), channels=["Surface:ObjectId"]).channels["Surface:ObjectId"]
    assert ids[0].tolist() == [1] * 8 + [0] * 8


def test_a_cut_is_not_blurred():
    cut = {
        "path": "objects.0.translate",
        "frames": [1, 2],
        "values": [[-4, 0, 0], [0, 0, 0]],
        "interpolation": "step",
    }
    scene = scene_of([LEFT_HALF], VSL, keys=[cut], render=SETTINGS | {"samples": 4}, **VIEW)
    assert render(scene).image[0, :, 0].tolist() == [1] * 8 + [0] * 8


def test_traced_samples_are_at_their_own_times():
    scene = edge(samples=4)
    lights = [trace_pixel(scene, 9, 0, sample).illumination[0] for sample in range(4)]
    assert np.mean(lights) == 0.25 == pytest.approx(render(scene).image[0, 9, 0])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 3000), st.sampled_from([None, 0.1]))
def test_each_sample_has_one_instant_within_the_interval(samples, noise):
    found = list(instants(Render(samples=samples, shutter=2, noise=noise)))
    assert [sample for each in found for sample in each.samples] == list(range(samples))
    assert all(abs(each.subframe) < 1 for each in found)
    if not noise:
        assert sum(len(each.samples) * each.subframe for each in found) == pytest.approx(0, abs=1e-9)


def test_a_models_own_animation_is_posed_and_blurred(tmp_path):
    corners, times, places = [0, -99, 0, 0, 99, 0, -99, 0, 0], [0, 2 / 24], [-16, 0, 0, 16, 0, 0]
    data = base64.b64encode(np.float32(corners + times + places).tobytes()).decode()
    rows = (0, 3, "VEC3"), (36, 2, "SCALAR"), (44, 2, "VEC3")
    model = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": f"data:application/octet-stream;base64,{data}", "byteLength": 68}],
        "bufferViews": [{"buffer": 0, "byteLength": 68}],
        "accessors": [
            {"bufferView": 0, "byteOffset": at, "count": count, "type": kind, "componentType": 5126}
            for at, count, kind in rows
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
        "animations": [
            {
                "samplers": [{"input": 1, "output": 2}],
                "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}],
            }
        ],
    }
    (path := tmp_path / "edge.gltf").write_text(json.dumps(model))
    os.utime(path, (0, 0))
    scene = scene_of(
        [{"shape": "mesh", "file": str(path), "material": "White"}], VSL, render=SETTINGS, **VIEW
    )
    assert [render(scene, frame=frame, shutter=0).image[..., 0].sum() for frame in (1, 2, 3)] == [0, 8, 16]
    np.testing.assert_allclose(render(scene).image[0, :, 0], RAMP, atol=0.015)
