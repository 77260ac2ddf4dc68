"""The stock distance functions, marched by the renderer."""

import numpy as np
import pytest
from pytest import approx

from pipeline import UserError, render
from tests.materials.helpers import WHITE_SKY, box, floor, picture, sun, use
from tests.support import ball, scene_of

TWO = "sd_sphere(p - (0.5, 0, 0), 1), sd_sphere(p + (0.5, 0, 0), 1)"
# A shape, a place (x, y), and the z at which a ray along -Z there meets it.
SHAPES = [
    ("sd_sphere(p, 1)", (0.6, 0), 0.8),
    ("sd_box(p, (1, 0.5, 0.25))", (0.9, 0.4), 0.25),
    ("sd_round_box(p, vec3(1), 0.5)", (0.8, 0), 0.9),
    ("sd_torus(p, 1, 0.5)", (0, 0.3), 1.4),
    ("sd_capsule(p, (-1, 0, 0), (1, 0, 0), 0.5)", (1.3, 0), 0.4),
    ("sd_cylinder(p, 1, 0.5)", (0.6, 0.45), 0.8),
    ("sd_octahedron(p, 1)", (0.2, -0.3), 0.5),
    ("sd_plane(p, (3, 0, 4), 0.5)", (0.5, 0), 0.25),
    (f"sd_union({TWO})", (-1.1, 0), 0.8),
    (f"sd_intersection({TWO})", (0.1, 0), 0.8),
    ("sd_difference(sd_box(p, vec3(1)), sd_sphere(p - (0, 0, 1), 0.5))", (0.3, 0), 0.6),
    (f"sd_smooth_union({TWO}, 0.4)", (0, 0), np.sqrt(1.1**2 - 0.25)),
    (f"sd_smooth_intersection({TWO}, 0.4)", (0, 0), np.sqrt(0.9**2 - 0.25)),
    ("sd_smooth_difference(p.z, -p.x, 0.4)", (-0.1, 0), -0.1),
    ("sd_shell(sd_sphere(p, 0.9), 0.2)", (0.6, 0), 0.8),
    ("sd_sphere(sd_repeat(p, (1, 9, 9)), 0.5)", (1.3, 0), 0.4),
    ("sd_sphere(sd_repeat(p, (1, 0, 0)), 0.5)", (1.3, 0), 0.4),
    ("sd_sphere(sd_repeat_around(p, 4) - (1, 0, 0), 0.5)", (0, 0.3), 1.4),
]


def field(function, material, reach=1.9, **keys):
    return {
        "shape": "sdf",
        "function": function,
        "min": [-reach] * 3,
        "max": [reach] * 3,
        "material": material,
        **keys,
    }


def test_each_stock_function_has_its_surface_where_geometry_says():
    cases = "\n".join(f"if (Scene:Frame == {i}) return {shape}" for i, (shape, _, _) in enumerate(SHAPES))
    vsl = f'import "sdf.vsl"\nfloat shape(vec3 p) {{\n{cases}\nreturn 1 }}'
    for frame, (shape, place, z) in enumerate(SHAPES):
        scene = scene_of([field("shape", "Matte")], vsl, position=(*place, 5), look_at=(*place, 0))
        position = render(scene, channels=["Surface:Position"], frame=frame).channels["Surface:Position"]
        assert position[0, 0] == approx((*place, z), abs=1e-3), shape


def test_copies_around_an_axis_for_every_count():
    """The count is the pixel's row, and the angle its column."""
    vsl = """import "sdf.vsl"
    material Folded { background {
        float angle = floor(Camera:Pixel.x) * 0.0731 - 4
        Surface:Illumination = sd_repeat_around((2 * cos(angle), 3, 2 * sin(angle)), int(Camera:Pixel.y) + 1)
    } }"""
    image = render(
        {"vsl": vsl, "environment": {"material": "Folded"}, "render": {"size": [100, 20], "samples": 1}}
    ).image
    angles, sectors = np.arange(100) * 0.0731 - 4, 2 * np.pi / np.arange(1, 21)[:, None]
    left = angles - sectors * np.round(angles / sectors)
    np.testing.assert_allclose(
        image, np.dstack([2 * np.cos(left), 3 + 0 * left, 2 * np.sin(left)]), atol=1e-5
    )


def test_a_distance_function_takes_sines_of_large_angles_and_many_of_them():
    terms = " + ".join(
        f"sin(p.x * 0 + {angle}.0) * cos(p.y * 0 + {angle}.0)" for angle in range(1, 20_000, 2000)
    )
    vsl = f"float level(vec3 p) {{ return p.z - ({terms}) / 10 }}"
    scene = scene_of([field("level", "Matte")], vsl, position=(0, 0, 5), look_at=(0, 0, 0))
    position = render(scene, channels=["Surface:Position"]).channels["Surface:Position"]
    assert position[0, 0, 2] == approx(np.sin(2 * np.arange(1, 20_000, 2000)).sum() / 20, abs=1e-5)


SOLIDS = """import "sdf.vsl"
float round_thing(vec3 p) { return sd_sphere(p, 1) }
float hollow(vec3 p) { return sd_shell(sd_sphere(p, 0.8), 0.4) }
float block(vec3 p) { return sd_box(p, vec3(0.7)) }
float ring(vec3 p) { return sd_smooth_union(sd_torus(p, 0.8, 0.3), sd_sphere(p, 0.5), 0.3) }
"""
MATERIALS = {"glass": use("Glass", absorption=[0.8, 0.2, 0]), "air": use("Glass", ior=1)}


def staged(objects, position=(1, 2, 4), light=0.8):
    tables = {"lights": [sun(light, (0.4, -1, 0.3))], "environment": {"color": 0.3}, "materials": MATERIALS}
    return picture([*objects, floor("Matte", -1.5)], 32, vsl=SOLIDS, position=position, **tables)


def assert_alike(ours, exact):
    """A pixel on an outline may fall either way."""
    assert np.ptp(exact) > 0.1
    assert np.mean(np.abs(ours - exact).max(axis=2) < 0.01) >= 0.99


@pytest.mark.parametrize("material", ["Matte", "Mirror", "glass"])
def test_a_marched_ball_looks_like_the_exact_one(material):
    assert_alike(staged([field("round_thing", material)]), staged([ball(material)]))


def test_a_marched_block_of_glass_looks_like_a_box():
    keys = {"rotate": [10, 30, 0], "scale": [1.3, 1, 0.8]}
    assert_alike(
        staged([field("block", "glass", **keys)]), staged([box("glass", [-0.7] * 3, [0.7] * 3, **keys)])
    )


def test_a_marched_shell_is_glass_around_air():
    """Unlit, since a bubble's shadow takes its Fresnel term from the glass, and a hollow's from the air."""
    exact = staged([ball("glass"), ball("air", radius=0.6)], light=0)
    assert_alike(staged([field("hollow", "glass")], light=0), exact)


def test_a_camera_inside_a_marched_ball():
    inside = (0.1, 0.4, 0.4)
    assert_alike(staged([field("round_thing", "glass")], inside), staged([ball("glass")], inside))


def test_marched_lossless_glass_is_one_in_every_pixel():
    ring = field("ring", ["Glass", "SkyTermination"], rotate=[40, 0, 10])
    assert picture([ring], 32, vsl=SOLIDS, environment=WHITE_SKY) == approx(1, abs=1e-5)


# A wall at a depth that each pixel picks from an array, by a loop and a function that is not inlined.
STEPS = f"""
float summed(float depths[4], int last) {{
    float sum = 0
    for (int i = 0; i <= last; i++) sum += depths[i]
    {"sum = max(sum, -1); " * 70}
    return sum
}}
float steps(vec3 p) {{
    while (Scene:Frame == 2 && p.x > 0.5 && p.y < -0.5) {{ }}
    float depths[4] = float[4](0.1, 0.2, 0.3, 0.4)
    int column = int(p.x * 2 + 2)
    depths[column] += 0.05
    return p.z - max(summed(depths, column), summed(depths, 0))
}}
"""


def test_a_function_gives_the_same_for_a_few_rays_as_for_a_packet():
    camera, materials = {"material": "flat"}, {"flat": use("Orthographic", size=2)}
    tables = {"camera": camera, "materials": materials, "render": {"size": [4, 4]}}
    scene = scene_of([field("steps", "Matte")], STEPS, **tables)
    for region, rows in (([0, 0, 4, 4], 4), ([0, 3, 4, 4], 1)):
        position = render(scene, channels=["Surface:Position"], region=region).channels["Surface:Position"]
        assert position[..., 2] == approx(np.tile([0.15, 0.35, 0.65, 1.05], (rows, 1)), abs=1e-4)
        with pytest.raises(UserError, match="it happened at pixel 3,3"):
            render(scene, channels=["Surface:Position"], region=region, frame=2)
