"""Holes are not surfaces: Surface:Opacity for every kind of ray, alone and with other features."""

import math

import numpy as np
import pytest

from pipeline import render
from tests.materials.helpers import WHITE_SKY, box, floor, picture, seen, sun, use
from tests.scheduler.lit_floor import lit, panel, sheet, under_square
from tests.support import ball, scene_of, wall

MATERIALS = {
    "hole": use("Cutout", opacity=0),
    "half": use("Cutout", opacity=0.5, cutoff=0),
    "black": use("Matte", color=0),
    "red": use("Emitter", color=[1, 0, 0]),
    "green": use("Emitter", color=[0, 1, 0]),
    "thick": use("Fog", color=0, density=0.5),
    "thin": use("Fog", color=0, density=0.01),
    "ink": use("Glass", ior=1, absorption=0.5),
}
HOLE, VEIL = ["Matte", "hole"], ["black", "half"]
BAKED = """material Baked { surface finishing {
    Surface:Illumination = 0.5 * irradiance(Surface:Position, Surface:Normal)
} }"""


def view(objects, channel="Surface:Illumination", **tables):
    return seen(objects, channel, materials=MATERIALS, **tables)


def stack(material, count):
    """Of sheets between the camera and the origin."""
    corners = [(x, y, z) for z in np.linspace(1, 4, count) for x, y in ((-2, -1), (2, -1), (0, 2))]
    faces = np.arange(3 * count).reshape(-1, 3)
    return {"shape": "mesh", "vertices": np.array(corners), "faces": faces, "material": material}


@pytest.mark.parametrize("base", ["Matte", "PathDiffuse", "RoughMetal", "Glass", "Emitter", "thick"])
def test_a_hole_shows_nothing_of_its_material(base):
    assert view([ball([base, "hole"])], environment=WHITE_SKY, render={"depth": 1}) == pytest.approx(1)


def test_thousands_of_holes_use_no_depth():
    assert view([stack(HOLE, 5000)], environment=WHITE_SKY, render={"depth": 1}) == pytest.approx(1)
    lamp = {"type": "point", "position": (0, 0, 6), "falloff": False}
    assert view([stack(HOLE, 5000), wall(0, "Matte")], lights=[lamp]) == pytest.approx(0.8)


def test_a_hole_has_no_distance_id_or_alpha():
    objects = [wall(3, HOLE), wall(-15, "Emitter")]
    assert view(objects, "Surface:Distance") == pytest.approx(20)
    assert view(objects, "Surface:ObjectId") == 2
    assert view(objects[:1], "Surface:Alpha") == 0
    assert view([wall(3, VEIL), wall(2, VEIL)], "Surface:Alpha") == pytest.approx(0.75)


def test_layers_blend_in_one_sample_and_at_any_depth():
    objects = [wall(3, ["red", "half"]), wall(2, ["green", "half"])]
    assert view(objects, environment={"color": [0, 0, 1]}, render={"depth": 1}) == pytest.approx(
        [0.5, 0.25, 0.25]
    )
    deep = view([stack(["Emitter", "half"], 300)], render={"depth": 1, "samples": 16})
    assert deep == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("cover", "expected"), [("hole", [1, 0, 0]), ("half", [0.5, 0.5, 0])])
def test_a_decal_leaves_the_floor_under_it(order, cover, expected):
    objects = [floor("red"), sheet(["green", cover], 9, 0)][::order]
    image = picture(objects, 8, position=(0, 4, 3), materials=MATERIALS, environment={"color": [0, 0, 1]})
    assert image.reshape(-1, 3) == pytest.approx(np.tile(expected, (64, 1)), abs=1e-5)


def test_a_decal_lets_no_light_or_scattered_ray_through_a_roof():
    roof = [sheet("black", 500, 1), sheet(HOLE, 9, 1)]
    light = lit("bsdf", roof, 256, materials=MATERIALS, lights=[sun()], environment=WHITE_SKY)
    assert light == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("order", [1, -1])
def test_partly_opaque_boxes_that_touch_look_as_if_they_had_a_gap(order):
    boxes = [box(["red", "half"], (-1, -1, 0), (1, 1, 1)), box(["green", "half"], (-1, -1, -1), (1, 1, 0))]
    assert view(boxes[::order], look_at=(0.1, 0.2, 0)) == pytest.approx([0.75, 0.1875, 0])


def test_a_far_fence_keeps_its_coverage(tmp_path):
    np.save(tmp_path / "bars.npy", np.tile(np.float32(np.arange(256) % 4 == 0)[:, None], (256, 1, 3)))
    materials = {"bars": use("Cutout", mask=str(tmp_path / "bars.npy"))}
    fence = {"shape": "rectangle", "corner": (-1, -1, 0), "u": (2, 0, 0), "v": (0, 2, 0)}
    fence["material"] = ["Emitter", "bars"]
    for size in (8, 128):
        image = picture([fence], size, fov=22, materials=materials, render={"samples": 4})
        assert image.mean() == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize("material", ["bsdf", "matte"])
def test_every_kind_of_light_is_dimmed_by_coverage(material):
    def light(objects=(), **tables):
        veils = [floor(VEIL, 0.3), floor(HOLE, 0.4), floor(VEIL, 0.5)]
        return 4 * lit(material, [*veils, *objects], 16384, materials=MATERIALS, **tables)

    assert light(lights=[sun()]) == pytest.approx(1, rel=1e-4)
    assert light(lights=[panel(1, 1)]) == pytest.approx(under_square(1, 1), rel=0.01)
    assert light([sheet("Emitter", 1, 1)]) == pytest.approx(under_square(1, 1), rel=0.02)
    assert light(environment=WHITE_SKY | {"light": True}) == pytest.approx(1, rel=0.04)


def test_a_mirror_and_the_camera_see_an_area_light_through_a_veil():
    tables = {"materials": MATERIALS, "lights": [panel(1, 2)], "position": (0, 0.5, 0)}
    assert seen([floor(VEIL, 1)], look_at=(0, 1, 0), **tables) == pytest.approx(0.5)
    tables["materials"] = MATERIALS | {"mirror": use("Mirror", tint=1)}
    assert seen([floor(VEIL, 1), floor("mirror")], **tables) == pytest.approx(0.5)


def test_holes_and_veils_inside_glass_and_fog_keep_the_medium():
    for medium in ("thick", "ink"):
        for cover, share in ((HOLE, 1), (VEIL, 0.5)):
            light = view([ball(medium), wall(0.3, cover)], environment=WHITE_SKY)
            assert light == pytest.approx(share * math.exp(-1), rel=1e-4)


def test_a_hole_on_the_face_of_glass_leaves_it_glass():
    block = box("Glass", (-3, -3, -1), (3, 3, 1))
    tables = {"position": (2, 1, 5), "channel": "Surface:Reflection"}
    assert view([block, wall(1, HOLE)], **tables) == pytest.approx(view([block], **tables))
    behind = [block, wall(-2, "Checker")]
    tables = {"position": (2, 1, 5), "materials": MATERIALS, "render": {"ambient": 1}, "fov": 10}
    assert picture([*behind, wall(1, HOLE)], 8, **tables) == pytest.approx(
        picture(behind, 8, **tables), abs=2e-3
    )


def test_half_opaque_glass_vanishes_in_a_furnace():
    image = picture([ball(["Glass", "half"])], 8, materials=MATERIALS, environment=WHITE_SKY, fov=20)
    assert image == pytest.approx(1, abs=0.02)


def test_fog_walls_use_no_depth_and_overlapping_fogs_add():
    fogs = [box("thick", (-3, -3, -2), (3, 3, 2)), box("thin", (-1, -1, -1), (1, 1, 1))]
    for objects in (fogs, fogs[::-1]):
        assert view(objects, environment=WHITE_SKY, render={"depth": 1}) == pytest.approx(
            math.exp(-2.02), 1e-4
        )
    row = [ball("thin", (0, 0, z), 0.4) for z in range(-100, 0)]
    assert view(row, environment=WHITE_SKY, render={"depth": 1}) == pytest.approx(math.exp(-0.8), 1e-3)


def test_veils_in_and_on_a_white_fog_vanish_in_a_furnace():
    materials = MATERIALS | {"white": use("PathDiffuse", color=1), "fog": use("LitFog", color=1, density=1)}
    veil, dome = ["white", "half"], ball("Emitter", radius=9)
    for objects in ([ball("fog", radius=2), ball(veil)], [ball("fog"), ball(veil)], [ball(["fog", "half"])]):
        image = picture([*objects, dome], 4, fov=15, materials=materials, render={"samples": 512})
        assert image.mean() == pytest.approx(1, rel=0.02)


def test_a_veil_dims_a_caustic_and_a_hole_does_not():
    def caustic(*objects):
        tables = {"lights": [sun()], "render": {"caustics": True}, "bake": {"photons": 50_000}}
        tables |= {"position": (0, 0.5, 0), "fov": 90, "materials": MATERIALS}
        return picture([floor("Matte"), ball("Glass", (0, 2.5, 0)), *objects], **tables).mean()

    plain = caustic(sheet(HOLE, 0.01, -9))
    for height in (1, 4):
        assert caustic(sheet(HOLE, 2, height)) == pytest.approx(plain, rel=0.03)
        assert caustic(sheet(VEIL, 2, height)) == pytest.approx(plain / 2, rel=0.03)


def test_baked_irradiance_comes_through_holes():
    for cover, share in ((HOLE, 1), (VEIL, 0.5)):
        tables = {"materials": MATERIALS, "environment": WHITE_SKY, "vsl": BAKED}
        assert lit("Baked", [ball(cover, radius=2)], 1, **tables) == pytest.approx(share, rel=0.1)


def test_a_ray_through_holes_is_one_ray():
    scene = scene_of([stack(HOLE, 100)], materials=MATERIALS, environment=WHITE_SKY)
    assert sum(render(scene).rays.get(kind, 0) for kind in ("camera", "refraction")) == 1


def test_the_rays_of_layers_share_their_parents_weight():
    """Between mirrors nothing is lost, so roulette leaves 800 / depth rays at each deep level."""
    veils = [wall(z, ["Mirror", "half"], facing) for z, facing in ((0, 1), (6, -1))]
    scene = scene_of([*veils, wall(-1, "Mirror"), wall(7, "Mirror", -1)], materials=MATERIALS)
    rays = render(scene, samples=16).rays["reflection"]
    assert rays / 16 == pytest.approx(2**8 + sum(800 / depth for depth in range(9, 128)), rel=0.2)
