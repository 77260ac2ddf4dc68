import os

import numpy as np
import pytest

from pipeline import Instances, Mesh, Sphere, UserError, render
from pipeline.geometry import build
from pipeline.rendering import kept_geometry
from pipeline.shapes import Rectangle
from tests.support import center, scene_of

GLOW = "material Glowing { param color color = 1\n surface finishing { Surface:Illumination = color } }"
TRIANGLE = np.array([[-1.0, -1, 0], [1, -1, 0], [0, 1, 0]])


@pytest.fixture
def builds(monkeypatch):
    calls, flatten = [], kept_geometry.flatten
    monkeypatch.setattr(kept_geometry, "_kept", {})
    monkeypatch.setattr(kept_geometry, "flatten", lambda objects: calls.append(1) or flatten(objects))
    return calls


def distance(scene):
    return center(scene, "Surface:Distance")


def test_a_new_colour_builds_nothing(builds):
    mesh = Mesh(vertices=TRIANGLE, faces=np.array([[0, 1, 2]]), material="paint")
    scene = scene_of([mesh], GLOW, materials={"paint": {"use": "Glowing"}})
    for color in ([1, 0, 0], [0, 0.5, 0]):
        scene.materials["paint"]["color"] = color
        assert render(scene).image[0, 0].tolist() == color
    assert len(builds) == 1


@pytest.mark.parametrize("most_copied", [0, 1 << 20])
@pytest.mark.parametrize("step", [1, 2])
def test_an_array_that_changes_in_place_is_noticed(builds, monkeypatch, step, most_copied):
    monkeypatch.setattr(kept_geometry, "_MOST_COPIED", most_copied)
    vertices = TRIANGLE.repeat(step, axis=0)
    scene = scene_of([Mesh(vertices=vertices[::step], faces=[[0, 1, 2]])])
    assert distance(scene) == distance(scene) == 5
    vertices[:, 2] = 1
    assert distance(scene) == 4
    scene.objects[0].translate = (0, 0, 1)
    assert (distance(scene), len(builds)) == (3, 3)
    vertices[0] = np.nan
    with pytest.raises(UserError, match="finite"):
        render(scene)


def test_objects_are_checked_again_only_when_they_change(monkeypatch):
    scene, checks = scene_of([Sphere(), Sphere(radius=0.1)]), []
    render(scene)
    monkeypatch.setattr(Sphere, "check", lambda sphere: checks.append(sphere))
    assert (distance(scene), checks) == (4, [])
    scene.objects[0].center = place = [0, 0, 1]
    assert distance(scene) == 3
    place[2] = 2
    assert distance(scene) == 2
    for wrong in (True, "2", np.nan):
        place[2] = wrong
        with pytest.raises(UserError, match="center"):
            render(scene)


def test_an_array_that_was_swapped_for_its_equal_no_longer_counts():
    scene = scene_of([Mesh(vertices=(old := TRIANGLE.copy()), faces=np.array([[0, 1, 2]]))])
    assert distance(scene) == 5
    scene.objects[0].vertices = old.copy()
    old[:, 2] = 1
    assert distance(scene) == 5


def test_a_file_that_changes_is_noticed(builds, tmp_path):
    path = tmp_path / "places.npy"
    scene = scene_of([Instances(object=Sphere(), file=str(path))])
    for z in (0, 1):
        np.save(path, [[0, 0, z]])
        os.utime(path, (0, 0))
        assert distance(scene) == distance(scene) == 4 - z
    assert len(builds) == 2


def test_asking_for_bounds_leaves_a_geometry_as_it_was():
    turned = [
        Rectangle(corner=(0, 0, 0), u=(2, 0, 0), v=(0, 2, 0), rotate=(9 * n, 23, 57), translate=(n, 0.3, 0.7))
        for n in range(4)
    ]
    geometry = build(turned)
    before = geometry.flat.primitives.tobytes()
    geometry.bounds_of(np.array([0]))
    assert geometry.flat.primitives.tobytes() == before
