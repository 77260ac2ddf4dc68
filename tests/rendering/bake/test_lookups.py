import numpy as np
import pytest

from pipeline import render
from tests.support import ball, center, scene_of, wall

QUICK = {"irradiance_probes": 1000, "cache_resolution": 48, "probe_size": 64, "screen_size": 64}
SKIES = """
material Half { background { Surface:Illumination = Ray:Direction.y > 0 ? 1 : 0 } }
material Compass { background { Surface:Illumination = Ray:Direction / 2 + 0.5 } }
material Sun { background {
    Surface:Illumination = dot(Ray:Direction, normalize((1, 2, 0.7))) > cos(radians(0.4)) ? 33000 : 0
} }
material Lit {
    param color color = 1
    surface properties {
        Surface:Color = 0
        Surface:Illumination = color * irradiance(Surface:Position, Surface:Normal)
    }
}
material Lamp { surface properties { Surface:Color = 0.5; Surface:Illumination = 1 } }
"""
FLOOR = {"shape": "plane", "material": "Matte"}


def showing(expression, objects=(), bake=(), **tables):
    """The camera sees the expression on surfaces that list Show. The bake's rays see the plain scene."""
    vsl = f"""{SKIES}
    material Show {{
        surface finishing {{ if (Ray:Kind == CAMERA) Surface:Illumination = {expression} }}
    }}"""
    return scene_of(objects, vsl, bake=QUICK | dict(bake), **tables)


def picture(scene, side=24):
    return render(scene, size=[side, side]).image


def glowing(color):
    return {"use": "Emitter", "color": color}


@pytest.mark.parametrize(
    "objects",
    [
        [ball("Lit")],
        [wall(0, "Lit")],
        [
            ball("Lit"),
            ball("Lit", (1.2, -0.5, 0.8), 0.5),
            {"shape": "plane", "point": [0, -1, 0], "material": "Lit"},
        ],
    ],
)
def test_irradiance_is_one_under_a_sky_of_one(objects):
    scene = scene_of(objects, SKIES, environment={"color": 1}, bake=QUICK, position=(0, 1, 5))
    np.testing.assert_allclose(picture(scene, 48), 1, atol=0.01)


@pytest.mark.parametrize("radius", [0.4, 0.55, 0.7, 0.9])
def test_probes_inside_a_ball_leave_no_dark_patch_under_it(radius):
    objects = [FLOOR | {"material": "Lit"}, ball("white", (0, radius, 0), radius)]
    bake = {"irradiance_probes": 2200, "min": [-2, -2, -2], "max": [2, 2, 2]}
    tables = {"environment": {"color": 1}, "materials": {"white": glowing(1)}, "bake": bake}
    scene = scene_of(objects, SKIES, position=(0, 0.5, 4), fov=12, **tables)
    np.testing.assert_allclose(picture(scene, 64), 1, atol=0.01)


@pytest.mark.parametrize(
    "floor",
    [
        FLOOR,
        {"shape": "rectangle", "corner": [-5, 0, -5], "u": [0, 0, 10], "v": [10, 0, 0]},
        {"shape": "box", "min": [-5000, -1, -5000], "max": [5000, 0, 5000]},
        ball("Lit", (0, -1000, 0), 1000),
    ],
)
def test_a_ball_shades_any_floor_alike(floor):
    objects = [floor | {"material": "Lit"}, ball("black", (0, 1, 0))]
    tables = {"environment": {"color": 1}, "materials": {"black": glowing(0)}, "render": {"size": [80, 60]}}
    scene = scene_of(objects, SKIES, (0, 3, 6), (0, 0.5, 0), 45, **tables)
    result = render(scene, channels=["Surface:Position", "Surface:ObjectId"])
    on_floor = result.channels["Surface:ObjectId"] == 1
    distances = np.linalg.norm(result.channels["Surface:Position"][on_floor] - [0, 1, 0], axis=-1)
    errors = abs(result.image[on_floor, 0] - (1 - distances**-3))
    # Nearer the point of contact, the gap is thinner than a cell.
    assert errors[distances > 1.2].max() < 0.12
    assert errors[distances < 1.5].mean() < 0.06


def test_the_floor_is_dark_where_a_ball_touches_it():
    """From a floor at the distance d from its centre, a unit ball hides d ** -3 of the sky."""
    objects = [FLOOR | {"material": "Lit"}, ball("black", (0, 1, 0))]
    tables = {"environment": {"color": 1}, "materials": {"black": glowing(0)}, "render": {"size": [48, 16]}}
    bake = {"irradiance_probes": 3000, "min": [-3, 0, -3], "max": [3, 3, 3]}
    scene = scene_of(objects, SKIES, (0, 0.4, 6), (0, 0, 0), 5, bake=bake, **tables)
    result = render(scene, channels=["Surface:Position"])
    distances = np.linalg.norm(result.channels["Surface:Position"] - [0, 1, 0], axis=-1)
    is_near = (distances > 1.01) & (distances < 1.1)
    np.testing.assert_allclose(result.image[is_near, 0], 1 - distances[is_near] ** -3, atol=0.1)


@pytest.mark.parametrize(("bounces", "error"), [(2, 0.45), (8, 0.1)])
def test_light_that_bounces_under_a_ball_fades_as_a_path_tracer_finds(bounces, error):
    """After two passes, some of the first guess is left at the tip."""

    def under_ball(use, samples):
        objects, materials = (
            [FLOOR | {"material": "it"}, ball("it", (0, 1, 0))],
            {"it": {"use": use, "color": 0.5}},
        )
        tables = {"environment": {"color": 1}, "materials": materials}
        tables["bake"] = {"irradiance_probes": 6000, "bounces": bounces}
        scene = scene_of(objects, SKIES, (0, 0.4, 6), (0, 0, 0), 40, **tables)
        return render(scene, size=[100, 100], region=[46, 49, 54, 51], samples=samples).image.mean()

    assert under_ball("Lit", 16) == pytest.approx(under_ball("PathDiffuse", 256), rel=error)


def test_a_room_with_a_window_keeps_none_of_the_first_guess():
    def room(use, samples):
        *walls, _ = (each | {"material": "it"} for each in slabs([-2, 0, -2], [2, 2, 2]))
        half_wall = {"shape": "box", "min": [-2, 0, 2], "max": [2, 1.3, 2.1], "material": "it"}
        tables = {"environment": {"color": 1}, "materials": {"it": {"use": use, "color": 0.7}}}
        scene = scene_of([*walls, half_wall], SKIES, (0, 1, 1.5), (0, 1, -2), 70, **tables)
        return render(scene, size=[16, 16], samples=samples).image.mean()

    assert room("Lit", 1) == pytest.approx(room("PathDiffuse", 256), rel=0.2)


def test_no_sky_leaks_in_where_a_ball_touches_a_wall():
    room = {"shape": "box", "min": [-2, 0, -2], "max": [2, 2, 2], "material": "Lit"}
    tables = {"environment": {"color": 1}, "bake": {"irradiance_probes": 4000}}
    scene = scene_of([room, ball("Lit", (0, 0.5, -1.5), 0.5)], SKIES, (1, 0.3, 0), (0, 0.4, -2), 40, **tables)
    assert picture(scene, 48).max() < 0.01


def test_a_scene_with_no_objects_can_be_baked():
    vsl = """material Haze { volume {
        if (Ray:Kind != CAMERA) return
        Volume:Transmittance = 0
        Volume:Emission = irradiance(0, (0, 1, 0))
    } }"""
    scene = scene_of([], vsl, environment={"color": 2}, render={"medium": "Haze"}, bake=QUICK)
    np.testing.assert_allclose(center(scene), 2, rtol=1e-4)


def test_a_half_lit_sky_gives_half_of_one_plus_the_height():
    scene = scene_of([ball("Lit")], SKIES, environment={"material": "Half"}, fov=20, bake=QUICK)
    result = render(scene, size=[16, 16], channels=["Surface:Normal", "Surface:Hit"])
    hit, height = result.channels["Surface:Hit"], result.channels["Surface:Normal"][..., 1]
    np.testing.assert_allclose(result.image[..., 0][hit], (1 + height[hit]) / 2, atol=0.02)


def test_a_tiny_sun_lights_a_floor_evenly_and_in_full():
    floor = FLOOR | {"material": "Lit"}
    scene = scene_of([floor], SKIES, position=(0, 3, 3), environment={"material": "Sun"}, bake=QUICK)
    solid_angle, cosine = 2 * np.pi * (1 - np.cos(np.radians(0.4))), 2 / np.linalg.norm([1, 2, 0.7])
    np.testing.assert_allclose(picture(scene), 33000 * solid_angle * cosine / np.pi, rtol=0.03)


def test_a_mirror_ball_throws_no_blotches_of_sun():
    objects = [FLOOR | {"material": "Lit"}, ball("Mirror", (0, 1, -3))]
    scene = scene_of(objects, SKIES, position=(0, 3, 0.1), look_at=(0, 0, 0), environment={"material": "Sun"})
    image = picture(scene)
    assert image.max() < 1.1 * np.median(image)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
def test_no_sky_leaks_into_a_closed_room(scale):
    room = {"shape": "box", "min": [-2, -1, -2], "max": [2, 1, 2], "rotate": [5, 20, 0], "material": "Lit"}
    objects = [each | {"scale": scale} for each in (room, ball("Lit", (0, -0.5, -1), 0.5))]
    scene = scene_of(objects, SKIES, position=(0, 0, 1.5 * scale), fov=100, environment={"color": 1})
    assert picture(scene).max() < 0.02


def slabs(low, high, thickness=0.1):
    """The six walls of a room, as boxes."""
    for axis, is_high in np.ndindex(3, 2):
        corners = np.add([low, high], [[-thickness], [thickness]])
        corners[1 - is_high, axis] = (low, high)[is_high][axis]
        yield {"shape": "box", "min": corners[0].tolist(), "max": corners[1].tolist(), "material": "Lit"}


@pytest.mark.parametrize("is_thick", [False, True])
@pytest.mark.parametrize("turn", [0, 36])
def test_no_sky_leaks_in_when_the_camera_grazes_a_wall(is_thick, turn):
    low, high = [-3, 0, -2.5], [3, 2.6, 2.5]
    walls = slabs(low, high) if is_thick else [{"shape": "box", "min": low, "max": high, "material": "Lit"}]
    objects = [each | {"rotate": [0, turn, 0]} for each in walls]
    cosine, sine = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    for *points, fov in [
        ((2.7, 1.57, -1.06), (2.7, 0.11, -2.5), 40),
        ((2.7, 1.76, -1.49), (3, 2.24, -2.5), 70),
        ((2.95, 1.2, 1.5), (2.95, 1.8, -2.5), 70),
        ((2.99, 0.6, 0.4), (3.3, 1.5, 2.5), 40),
    ]:
        eye, target = ((cosine * x + sine * z, y, cosine * z - sine * x) for x, y, z in points)
        scene = scene_of(objects, SKIES, eye, target, fov, environment={"color": 1})
        assert picture(scene).max() < 0.02


def test_an_emitting_wall_fills_half_the_view_from_a_floor():
    objects = [FLOOR | {"material": ["Matte", "Show"]}, wall(-1, "glow")]
    scene = showing(
        "irradiance(Surface:Position, (0, 1, 0))", objects, position=(0, 2, 1), materials={"glow": glowing(2)}
    )
    np.testing.assert_allclose(center(scene), 1, rtol=0.02)


def test_the_cache_holds_direct_light_but_no_highlight():
    floor = FLOOR | {"material": ["Plastic", "Show"]}
    tables = {"position": (0, 4, 2), "lights": [{"type": "point", "position": [0, 2, 0], "color": 4}]}
    scene = showing(
        "surface_cache(Surface:Position, Surface:Normal)", [floor], {"cache_resolution": 96}, **tables
    )
    result = render(scene, size=[16, 16], channels=["Surface:Position", "Surface:Color"])
    distance = np.linalg.norm(result.channels["Surface:Position"] - [0, 2, 0], axis=-1, keepdims=True)
    np.testing.assert_allclose(
        result.image, result.channels["Surface:Color"] * 4 * 2 / distance**3, rtol=0.01
    )


@pytest.mark.parametrize("bounces", [1, 3])
def test_the_cache_of_a_glowing_room_is_a_geometric_series(bounces):
    room = ball(["Lamp", "Show"], radius=8)
    settings = {"bounces": bounces, "irradiance_probes": 6000}
    scene = showing("surface_cache(Surface:Position, Surface:Normal)", [room], settings, fov=90)
    np.testing.assert_allclose(picture(scene), sum(0.5**n for n in range(bounces + 1)), rtol=0.01)


@pytest.mark.parametrize("lookup", ["irradiance", "surface_cache"])
@pytest.mark.parametrize("color", [0.1, 0.5, 0.8])
def test_by_default_light_bounces_until_little_is_missing(lookup, color):
    glow = f"""material Wall {{
        surface properties {{ Surface:Color = {color}; Surface:Illumination = 1 }}
        surface finishing {{ Surface:Illumination += {color} * irradiance(Surface:Position, Surface:Normal) }}
    }}"""
    room = ball(["Wall", "Show"], radius=8)
    scene = showing(
        f"{lookup}(Surface:Position, Surface:Normal)", [room], {"irradiance_probes": 6000}, fov=90
    )
    scene.vsl += glow
    np.testing.assert_allclose(picture(scene), 1 / (1 - color), rtol=0.04)


def test_the_cache_knows_hidden_surfaces_and_both_sides_of_a_sheet():
    def sheet(z, material):
        return {
            "shape": "rectangle",
            "corner": [-2, -2, z],
            "u": [4, 0, 0],
            "v": [0, 4, 0],
            "material": material,
        }

    objects = [sheet(0, ["Matte", "Show"]), sheet(-1, "red"), sheet(-1.2, "Matte")]
    looks = [("-1", "1"), ("-1.2", "1"), ("-1.2", "-1")]
    expression = ", ".join(f"surface_cache((0, 0, {z}), (0, 0, {side})).g" for z, side in looks)
    lights = [{"type": "distant", "direction": [0, 0, 1]}]
    materials = {"red": glowing([1, 0.25, 0])}
    lamp, facing_lamp, sunlit = center(
        showing(f"({expression})", objects, lights=lights, materials=materials)
    )
    assert (lamp, sunlit) == pytest.approx((0.25, 0.8), abs=0.01)
    assert 0.1 < facing_lamp <= 0.8 * 0.25 + 0.01


def test_a_reflection_probe_sees_the_sky_in_every_direction():
    scene = showing(
        "reflection_probe(Surface:Position, Surface:Normal * (3, 3, -3))",
        [ball(["Matte", "Show"])],
        {"probes": [[0, 500, 500]]},
        environment={"material": "Compass"},
        fov=16,
    )
    result = render(scene, size=[9, 9], channels=["Surface:Normal"])
    np.testing.assert_allclose(
        result.image, result.channels["Surface:Normal"] * [0.5, 0.5, -0.5] + 0.5, atol=0.002
    )


def test_the_nearest_reflection_probe_answers():
    objects = [wall(0, ["Matte", "Show"]), ball("red", (-9, 3, 2)), ball("green", (9, 3, 2))]
    scene = showing(
        "reflection_probe(Surface:Position, (0, 1, 0))",
        objects,
        {"probes": [[-9, 0, 2], [9, 0, 2]]},
        materials={"red": glowing([1, 0, 0]), "green": glowing([0, 1, 0])},
    )
    np.testing.assert_allclose(picture(scene, 2)[0], [[1, 0, 0], [0, 1, 0]], atol=1e-5)


@pytest.mark.parametrize(
    ("point", "expected"),
    [
        ("(1, 0, 1)", [0.25, 1, 0]),
        ("(-1, 1, 1)", [0.5, 1, 0]),
        ("(1, 0, 0)", [0, 0, 0]),
        ("(9, 0, 1)", [0, 0, 0]),
        ("(0, 0, 9)", [0, 0, 0]),
    ],
)
def test_screen_color_is_known_only_where_the_camera_sees(point, expected):
    vsl = f"""material Tiles {{ surface finishing {{
        vec3 p = Surface:Position
        Surface:Illumination = p.x > 0 ? 0.25 : p.y > 0 ? 0.5 : 0.75
        if (length(p.xy) > 0.1) return
        Surface:Illumination = (screen_color({point}).r, screen_visibility({point}), 0)
    }} }}"""
    np.testing.assert_allclose(center(scene_of([wall(1, "Tiles")], vsl, bake=QUICK)), expected, atol=1e-5)


def test_lookups_of_nonsense_stay_within_their_tables():
    calls = "irradiance(p, d) + surface_cache(p, d) + reflection_probe(p, d) + screen_color(p)"
    vsl = f"""material Wild {{ surface finishing {{
        if (Ray:Kind != CAMERA) return
        vec3 p = Camera:Pixel.x < 1 ? INFINITY * 0 : Camera:Pixel.x < 2 ? -INFINITY : 1e30
        vec3 d = Camera:Pixel.y < 1 ? INFINITY * 0 : Camera:Pixel.y < 2 ? 0 : INFINITY
        color light = {calls}
        Surface:Illumination = light.r == 12345 ? 0 : 1
    }} }}"""
    np.testing.assert_array_equal(picture(scene_of([wall(0, "Wild")], vsl, bake=QUICK), 3), 1)
