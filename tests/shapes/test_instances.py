import numpy as np
import pytest

from pipeline import Instances, Mesh, Scene, Sphere, UserError, load, render
from pipeline.geometry import Geometry, build, flatten, primitive_batches
from pipeline.shapes import Box, Cone, Cylinder, Disc, transforms
from pipeline.shapes.pieces import PrimitiveKind
from pipeline.shapes.transforms import CHUNK, matrices_of
from tests.geometry.tracing import bundles, cast, globe
from tests.support import scene_of

VERTICES, FACES = globe(12)


def ball_mesh(**keys):
    return Mesh(vertices=VERTICES, faces=FACES, normals=VERTICES, **keys)


@pytest.mark.parametrize(
    ("kind", "count"), [(ball_mesh, 5), (ball_mesh, 60), (Sphere, 60), (Cylinder, 20), (Box, 20)]
)
def test_copies_are_the_objects_written_one_by_one(kind, count):
    rng = np.random.default_rng(count)
    scales = rng.uniform(0.3, 1, (count, 3)) * rng.choice([-1, 1], (count, 3))
    scales[::2] = scales[::2, :1]
    singles = [
        kind(
            scale=tuple(scale), rotate=tuple(rng.uniform(0, 360, 3)), translate=tuple(rng.normal(size=3) * 2)
        )
        for scale in scales
    ]
    rays = bundles(rng, 30, 3, 0.1)
    copies = Instances(object=kind(), transforms=matrices_of(singles).astype(np.float32))
    assert_same_hits(*(cast(build(objects), *rays, "details") for objects in (singles, [copies])))


def assert_same_hits(expected, found):
    assert expected.hit.sum() > 20
    assert found.hit.tolist() == expected.hit.tolist()
    for name in ("object_id", "distance", "normal", "entering", "local_position", "uv", "tangent"):
        np.testing.assert_allclose(
            getattr(found, name)[found.hit], getattr(expected, name)[found.hit], atol=2e-3
        )


def scattered(rng, scales):
    turns, places = rng.uniform(0, 360, scales.shape), rng.normal(size=scales.shape) * 2
    poses = zip(scales.tolist(), turns.tolist(), places.tolist(), strict=True)
    return matrices_of([Sphere(scale=s, rotate=r, translate=t) for s, r, t in poses]).astype(np.float32)


@pytest.mark.parametrize("shape", [Cylinder(), Cone(base=(1, 2, 0), top=(1, 0.5, 0), top_radius=0.3), Disc()])
def test_a_solid_scaled_along_its_axis_needs_no_instance(shape, monkeypatch):
    rng = np.random.default_rng(1)
    scales = rng.uniform(0.3, 1.5, (30, 2))[:, [0, 1, 0]]
    objects, rays = [Instances(object=shape, transforms=scattered(rng, scales))], bundles(rng, 30, 3, 0.1)
    direct = build(objects)
    assert PrimitiveKind.INSTANCE not in direct.features.kinds
    monkeypatch.setattr(transforms, "keeps_shape", lambda kind, solids, moves: np.zeros(len(moves), bool))
    assert_same_hits(cast(build(objects), *rays, "details"), cast(direct, *rays, "details"))


@pytest.mark.parametrize(
    "shape",
    [Sphere(scale=(1, 2, 1)), Cylinder(scale=(2, 1, 1)), Cylinder(top=(1, 1, 0), scale=(1, 2, 1))],
)
def test_a_solid_that_is_no_longer_round_is_an_instance(shape):
    assert flatten([shape]).features.kinds == (PrimitiveKind.INSTANCE,)


@pytest.mark.parametrize("kind", [Sphere, Cylinder, Disc])
def test_a_mirrored_solid_has_mirrored_uvs(kind):
    origin, direction, flip = np.array([0.9, 1.6, 2.0]), np.array([-0.3, -0.8, -0.9]), (-1, 1, 1)
    direction /= np.linalg.norm(direction)
    plain = cast(build([kind()]), origin, direction, "details")
    mirrored = cast(build([kind(scale=flip)]), origin * flip, direction * flip, "details")
    assert plain.hit[0] and mirrored.uv[0] == pytest.approx(plain.uv[0], abs=1e-5)


def test_small_meshes_are_copied_while_the_scene_has_room(monkeypatch):
    rng, (vertices, faces) = np.random.default_rng(2), globe(4)
    table = scattered(rng, rng.uniform(0.03, 0.2, (2000, 1)) * rng.choice([-1, 1], (2000, 3)))
    mesh = Mesh(vertices=vertices, faces=faces, normals=vertices, uvs=vertices @ rng.normal(size=(3, 2)))
    copies = Instances(object=mesh, transforms=table)
    size, rays = len(faces) * len(table), bundles(rng, 30, 3, 0.1)
    copied, shared = flatten([copies]), flatten([copies], {(0, len(faces))})
    assert (len(copied.primitives), len(shared.primitives)) == (size, len(faces) + len(table))
    assert_same_hits(*(cast(Geometry(flat), *rays, "details") for flat in (shared, copied)))
    monkeypatch.setattr(primitive_batches, "_MOST_COPIED", 2 * size - 1)
    assert len(flatten([copies, copies]).primitives) == size + len(shared.primitives)


def test_the_object_is_placed_then_each_transform_then_the_whole():
    shear = [[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 3]]
    copies = Instances(object=Sphere(translate=(0, 2, 0)), transforms=[shear], scale=2)
    # The centre goes to (4, 4, 6), and (0.6, 0, 0.8) from it to (1.2, 0, 1.6).
    assert cast(build([copies]), (5.2, 4, 10), (0, 0, -1)).distance[0] == pytest.approx(2.4, abs=1e-5)


def test_ids_and_triangles_across_chunks_and_a_hidden_copy():
    count = CHUNK + 10
    table = np.tile(np.eye(4)[:3], (count, 1, 1))
    table[:, 0, 3], table[7, :, :3] = 3 * np.arange(count), 0
    shapes = [Instances(object=ball_mesh(), transforms=table), Sphere(center=(-3, 0, 0))]
    assert len(flatten(shapes).primitives) == len(FACES) + count
    hits = cast(build(shapes), [(3 * n, 0, 5) for n in (0, 7, 8, count - 1, -1)], (0, 0, -1))
    assert (hits.object_id * hits.hit).tolist() == [1, 0, 9, count, count + 1]


def test_a_file_beside_the_scene(tmp_path):
    np.save(tmp_path / "a b.npy", np.array([[-1, 0, 0], [1, 0, 0]], ">f4", order="F"))
    (tmp_path / "s.toml").write_text(
        'objects = [{ shape = "instances", file = "a b.npy", object = { shape = "sphere", radius = 0.5 } }]'
    )
    hits = cast(build(load(tmp_path / "s.toml").objects), [(-1, 0, 5), (1, 0, 5)], (0, 0, -1))
    assert (hits.object_id.tolist(), hits.distance.tolist()) == ([1, 2], [4.5, 4.5])


def test_glowing_copies_light_a_floor_as_single_objects_do():
    places = [(x, 2.0, z) for x in range(-10, 10, 3) for z in range(-10, 10, 3)]
    vsl = "material Lamp { surface properties { Surface:Emission = 2 } }"
    floor = {"shape": "plane", "material": "Matte"}
    singles = [ball_mesh(translate=place, material="Lamp") for place in places]
    copies = Instances(object=ball_mesh(), transforms=places, material="Lamp")
    expected, found = (
        render(scene_of([floor, *lamps], vsl, position=(0, 0.5, 1)), samples=16).image
        for lamps in (singles, [copies])
    )
    assert expected.min() > 0.1
    np.testing.assert_allclose(found, expected, rtol=1e-4)


MOVED = [[1, 0, 0, 5], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "either 'transforms' or 'file'"),
        ({"transforms": [[1, 2]]}, r"has the shape \(1, 2\)"),
        ({"transforms": [[1, 2, 3], [1]]}, "all of one form"),
        ({"transforms": [["a", "b", "c"]]}, "must hold numbers"),
        ({"transforms": np.array([[0, 0, 0], [0, np.nan, 0]])}, "transform 1 must hold finite"),
        ({"transforms": np.array([MOVED]).mT}, "transform 0 .* transposed"),
        ({"file": "missing.npy"}, "cannot read 'missing.npy'"),
        ({"file": "cut.npy"}, "not a whole .npy file"),
        ({"file": "empty.npy"}, "not a whole .npy file"),
        ({"file": "pickled.npy"}, "not a whole .npy file"),
        ({"transforms": np.broadcast_to(0.0, (17_000_000, 3))}, "limit of 16,000,000"),
    ],
)
def test_faults_are_named(keys, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("pickled.npy", np.array([[None] * 3]))
    np.save("cut.npy", np.zeros((9, 3)))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-8])
    (tmp_path / "empty.npy").touch()
    with pytest.raises(UserError, match=message):
        render(Scene(objects=[{"shape": "instances", "object": {"shape": "sphere"}, **keys}]))
