"""What must hold of any scene. Each check takes a scene's tables and raises AssertionError."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np

from pipeline import Scene, render, render_frames
from pipeline.debug import trace_pixel
from pipeline.rendering.entry import render_scene
from pipeline.rendering.film import FilmRecord

CHANNELS = ["Pass", "Cryptomatte", "Surface:Albedo", "Surface:Normal", "Surface:Bounces", "Surface:Distance"]
_FOGS = ("Fog", "LitFog", "Cloud")


def pixels(scene, **options):
    """The picture before its image passes, with any alpha."""
    return _pixels_of(render(scene, **{"threads": 1} | options))


def _pixels_of(result):
    faults = [each.message for each in result.warnings if "NaN" in each.message or "infinit" in each.message]
    assert not faults, faults
    picture = result.channels["Surface:Illumination"]
    return picture if result.alpha is None else np.dstack([picture, result.alpha])


def assert_same(found, expected, tolerance=0.0, strays=0):
    """`strays` are pixels in which rounding has put a ray on the other side of an edge."""
    differs = ~np.isclose(found, expected, rtol=tolerance, atol=tolerance).all(axis=2)
    if differs.sum() > strays:
        y, x = np.unravel_index(
            np.nan_to_num(abs(found - expected), nan=9).max(axis=2).argmax(), differs.shape
        )
        raise AssertionError(f"{differs.sum()} pixels differ; {x},{y} is {found[y, x]}, not {expected[y, x]}")


def _plain(scene):
    """Without what looks at a pixel's neighbours."""
    return scene | {"post": [], "render": {key: v for key, v in scene["render"].items() if key != "noise"}}


def threads(scene):
    scene = scene | {"render": scene["render"] | {"size": [40, 9]}}
    assert_same(render(scene, threads=3).pixels, render(scene, threads=1).pixels)


def region(scene):
    scene = scene | {"post": []}
    assert_same(pixels(scene, region=[3, 1, 10, 7]), pixels(scene)[1:7, 3:10])


def channels(scene):
    assert_same(pixels(scene, channels=CHANNELS), pixels(scene), 1e-5)


def channel_region(scene):
    """Other neighbours in the packet leave other values behind in the frames."""
    whole, part = (render(scene, channels=CHANNELS, region=box) for box in (None, [3, 1, 10, 7]))
    for name, found in part.channels.items():
        expected = whole.channels[name][1:7, 3:10]
        assert np.array_equal(found, expected), name


def passes(scene):
    result = render(scene, channels=CHANNELS, threads=1)
    parts = [layer for name, layer in result.channels.items() if name.startswith("Pass:")]
    assert_same(sum(parts), result.channels["Surface:Illumination"], 1e-4)
    assert min(part.min() for part in parts) > -1e-4, [part.min() for part in parts]
    for name in ("Cryptomatte:Object", "Cryptomatte:Material"):
        assert result.channels[name][..., 1].sum(axis=2).max() < 1 + 1e-5, name


def queue(scene):
    make = FilmRecord.__init__

    def without_queue(film, *arguments):
        make(film, *arguments)
        film.fields["rays_may_wait"] = 0

    with patch.object(FilmRecord, "__init__", without_queue):
        recursed = pixels(scene)
    assert_same(pixels(scene), recursed)


def trace(scene):
    scene = _plain(scene)
    scene["render"]["samples"] = 2
    picture, loaded = pixels(scene), Scene.from_dict(scene)
    traced = np.mean([trace_pixel(loaded, 6, 4, sample).illumination for sample in range(2)], axis=0)
    assert_same(traced[None, None], picture[4:5, 6:7, :3], 1e-4)


def frames(scene):
    for frame, result in render_frames(Scene.from_dict(scene), [1, 3, 2], threads=1):
        assert_same(_pixels_of(result), pixels(scene, frame=frame))


def second_render(scene):
    """Against one that keeps nothing."""
    pixels(scene)
    changed = copy.deepcopy(scene)
    changed["objects"][1] |= {"light": False, "channels": {"Paint": 0.3}}
    pixels(changed)
    for entry in changed["materials"].values():
        entry |= {"opacity": 0.7, "emission": 0.3} if entry["use"] == "Principled" else {}
    for each in (changed, scene):
        assert_same(pixels(each), _pixels_of(render_scene(each, threads=1)))


def _layers(scene):
    result = render(scene, channels=CHANNELS, threads=1)
    layers = [layer for name, layer in result.channels.items() if not name.startswith("Cryptomatte")]
    return np.dstack([pixels(scene), *layers])


def width(scene):
    """A process has one width, so the narrow one is a child."""
    narrow = subprocess.run(
        [sys.executable, "-m", __name__],
        input=pickle.dumps(scene),
        stdout=subprocess.PIPE,
        env=os.environ | {"CHANNELRAY_WIDTH": "1"},
        cwd=Path(__file__).parents[2],
        check=True,
    )
    assert_same(pickle.loads(narrow.stdout), _layers(scene), 1e-5)


def _unchanged(scene, change):
    """Emitters are not sampled, since each shape has its own way, with other noise."""
    scene = _unsampled(_plain(scene))
    changed = copy.deepcopy(scene)
    for thing in changed["objects"]:
        change(thing)
    assert_same(pixels(changed), pixels(scene), 1e-2, strays=6)


def _wrapped(thing, wrap):
    inner = {key: thing.pop(key) for key in list(thing) if key not in _OF_THE_WHOLE}
    thing.update(wrap(inner))


_OF_THE_WHOLE = ("material", "channels", "hidden_from", "light", "translate", "rotate", "scale")


def union_of_one(scene):
    def change(thing):
        if thing["shape"] in ("sphere", "box", "cone", "csg"):
            _wrapped(thing, lambda inner: {"shape": "csg", "operation": "union", "parts": [inner]})

    _unchanged(scene, change)


def single_instance(scene):
    def change(thing):
        if thing["shape"] not in ("plane", "sdf", "csg", "instances"):
            _wrapped(thing, lambda inner: {"shape": "instances", "object": inner, "transforms": [[0, 0, 0]]})

    _unchanged(scene, change)


def opacity_of_one(scene):
    def change(thing):
        if "material" in thing:
            thing["material"] = [*thing["material"], "Cutout"]

    _unchanged(scene, change)


EXACT = [threads, region, channels, channel_region, passes, queue, trace, frames, second_render]
EXACT += [width, union_of_one, single_instance, opacity_of_one]


def _means(scene, samples):
    """Of the picture's light, for several seeds."""
    return np.array([pixels(_plain(scene), samples=samples, seed=seed).mean() for seed in range(6)])


def _assert_mean(found, expected, slack=0.01):
    error = np.hypot(np.std(found), np.std(expected)) / np.sqrt(len(found) - 1)
    found, expected = np.mean(found), np.mean(expected)
    assert abs(found - expected) <= 5 * error + slack * expected, (
        f"{found:.4f}, not {expected:.4f} ± {error:.4f}"
    )


def _unsampled(scene):
    objects = [thing | {"light": False} for thing in scene["objects"]]
    return scene | {"objects": objects, "environment": scene["environment"] | {"light": False}}


def furnace(scene):
    _assert_mean(_means(scene, 32), 1)


def unsampled_furnace(scene):
    furnace(_unsampled(scene))


def light_sampling(scene):
    _assert_mean(_means(scene, 64), _means(_unsampled(scene), 64))


def mix_with_itself(scene):
    """But for fogs, whose walls become surfaces in a mix, and a threshold, which halved rays meet early."""
    scene = scene | {"render": {key: v for key, v in scene["render"].items() if key != "threshold"}}
    changed = copy.deepcopy(scene)
    for number, thing in enumerate(changed["objects"]):
        if "material" in thing and scene["materials"][thing["material"][0]]["use"] not in _FOGS:
            changed["materials"][f"twice{number}"] = {
                "use": "Mix",
                "a": thing["material"],
                "b": thing["material"],
            }
            thing["material"] = f"twice{number}"
    _assert_mean(_means(changed, 16), _means(scene, 16))


# With the kind of scene that each is for.
IN_THE_MEAN = {
    furnace: {"white": True, "refracts": False},
    unsampled_furnace: {"white": True},
    light_sampling: {"physical": True, "refracts": False},
    mix_with_itself: {},
}

if __name__ == "__main__":
    pickle.dump(_layers(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
