import random

import numpy as np
import pytest

from pipeline import UserError, load

VIEW = "v\nfrom 0 0 5\nat 0 0 0\nup 0 1 0\nangle 45\nhither 0.5\nresolution 32 16\n"
SCENE = f"""\
# café: s 1 2 3
b 0.1 0.2 0.3
{VIEW}l 1 2 3
l 4 5 6 1 0.5 0
f 1 0 0 0.5 0.25 10 0 0
s 1 2 3 .5e1 # a comment
f 0 1 0 1 0 1 0.75 1.5
c
0 0 0 1
0 1 0 +0.5
f 1 0 0 0.5 0.25 10 0 0
p 4
0 0 0  1 0 0
1 1 0  0 1 0
pp 3
0 0 1 0 0 1
1 0 1 0 1 0
0 1 1 1 0 0"""


@pytest.fixture
def read(tmp_path):
    def read(text, *overrides):
        (tmp_path / "scene.NFF").write_bytes(text.encode())
        return load(tmp_path / "scene.NFF", overrides)

    return read


@pytest.mark.parametrize(
    "text", [SCENE, "\ufeff" + SCENE.replace("\n", "\r\n\r\n"), SCENE.upper(), SCENE.replace(" ", "\t ")]
)
def test_everything_in_a_file(read, text):
    scene = read(text)
    ambient = pytest.approx([2**0.5 / 4] * 3)
    assert (scene.render.size, scene.render.depth, scene.render.samples) == ((32, 16), 5, 1)
    assert (scene.render.threshold, scene.render.smooth_corrections, scene.render.ambient) == (
        0,
        False,
        ambient,
    )
    assert (scene.camera.position, scene.camera.near, scene.camera.fov_span) == ((0, 0, 5), 0.5, "centers")
    assert scene.environment.color == (0.1, 0.2, 0.3)
    assert [(light.color, light.falloff) for light in scene.lights] == [
        (ambient, False),
        ((1, 0.5, 0), False),
    ]
    assert list(scene.materials) == ["fill0", "fill1"]
    assert scene.materials["fill1"] == dict(
        use="NFF", color=[0, 1, 0], diffuse=1, specular=0, shine=1, transmittance=0.75, ior=1.5
    )
    (bulk,) = scene.objects
    assert bulk.spheres.tolist() == [[1, 2, 3, 5]]
    assert bulk.cones.tolist() == [[0, 0, 0, 1, 0, 1, 0, 0.5]]
    assert bulk.counts.tolist() == [4, 3]
    assert bulk.points[3:].tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 1], [0, 1, 1]]
    assert bulk.normals[3:].tolist() == [[0, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0]]
    assert [*bulk.sphere_materials, *bulk.cone_materials, *bulk.polygon_materials] == [0, 1, 0, 0]


def test_overrides_and_an_empty_scene(read):
    scene = read(SCENE, "render.size=[9,9]", "materials.fill0.diffuse=1")
    assert (scene.render.size, scene.materials["fill0"]["diffuse"]) == ((9, 9), 1)
    assert (read(VIEW).objects, read(VIEW).render.ambient) == ([], (0.5, 0.5, 0.5))


def test_many_numbers_arrive_exactly(read):
    spheres = np.random.default_rng(0).normal(size=(20_000, 4)) * 10.0 ** np.arange(-6, 6, 3)
    scene = read(VIEW + "".join("s {} {} {} {}\n".format(*row) for row in spheres.tolist()))
    assert np.array_equal(scene.objects[0].spheres, spheres)


@pytest.mark.parametrize(
    ("entry", "column", "words"),
    [
        ("s 1 2 3", 1, "takes 4 numbers (x y z radius), but has 3"),
        ("s 1 2 3 4 5", 1, "but has 5"),
        ("s 1 2 3,5 4", 5 + 2, "not '3,5'"),
        ("s 1 nan 3 4", 5, "expected a number"),
        ("s 1 -inf 3 4", 5, "finite"),
        ("s 1 1e20 3 4", 5, "no larger"),
        ("angel 3", 1, "did you mean 'angle'"),
        ("angle 180", 1, "below 180"),
        ("p 2 0 0 0 1 1 1", 3, "from 3"),
        ("p 99999999999 0 0 0", 3, "from 3"),
        ("p 3 0 0 0 1 1", 1, "takes 10 numbers"),
        ("p", 1, "takes 1 number"),
        ("f 1 1 1 1 0 0 0.5 0", 19, "index above 0"),
    ],
)
def test_a_fault_is_pointed_at(read, entry, column, words):
    with pytest.raises(UserError) as caught:
        read(VIEW + entry)
    (fault,) = caught.value.diagnostics
    assert (fault.where.line, fault.where.column) == (8, column)
    assert words in fault.message


def test_damaged_files_are_read_or_refused_by_name(read):
    rng = random.Random(2)
    refused = 0
    for _ in range(600):
        at = rng.randrange(len(SCENE))
        rest = SCENE[at + rng.choice([0, 1, 3, 999]) :]
        try:
            read(SCENE[:at] + rng.choice([*"p#-. \n0é\0\x1c", "1e9", "pp"]) + rest)
        except UserError as fault:
            assert "scene.NFF" in str(fault)
            refused += 1
    assert 100 < refused < 600
