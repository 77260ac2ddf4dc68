"""A loaded scene can be sent to another process."""

import pickle

import pytest

from pipeline import load, render

FILES = {
    "s.toml": """vsl = "material M { surface properties { Surface:Illumination = 2 } }"
        objects = [{shape = "sphere", material = "M"}]
        keys = [{path = "camera.fov", frames = [1, 9], values = [30, 50]}]""",
    "s.nff": "v from 0 0 5 at 0 0 0 up 0 1 0 angle 40\nl 0 0 9\ns 0 0 0 1",
    "s.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3",
}


@pytest.mark.parametrize("name", FILES)
def test_a_copy_has_the_same_picture_and_places(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    scene = load(tmp_path / name, ["size=[8, 6]"])
    copies = [pickle.loads(pickle.dumps(scene))]
    place, image = scene.locate("camera", "fov"), render(scene).image
    for copy in [*copies, pickle.loads(pickle.dumps(scene))]:
        assert copy.locate("camera", "fov") == place
        assert (render(copy).image == image).all()
