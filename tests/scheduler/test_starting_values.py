"""What a shader finds in the channels that it is there to write."""

import pytest

from pipeline import render
from pipeline.debug import trace_pixel
from pipeline.rendering.renderer import Renderer
from pipeline.scheduler.world import Need
from tests.support import center, scene_of, wall

SUN = {"type": "distant", "direction": [0, 0, -1]}


@pytest.mark.parametrize(
    ("body", "distance"),
    [
        ("", 5),
        ("Ray:Origin.z -= 2", 3),
        ("Ray:Direction = (3, 0, -4)", 6.25),
        ("Ray:Direction.x += 0.75", 6.25),
    ],
)
def test_a_camera_shader_starts_from_the_pinhole(body, distance):
    scene = scene_of(
        [wall(0, "Matte")], f"material Lens {{ camera {{ {body} }} }}", camera={"material": "Lens"}
    )
    assert center(scene, "Surface:Distance") == pytest.approx(distance)


def test_an_empty_camera_shader_sees_what_the_default_does():
    def positions(**camera):
        scene = scene_of([wall(0, "Matte")], "material Lens { camera { } }", (1, 2, 5), camera=camera)
        return render(scene, channels=["Surface:Position"], size=[7, 5]).channels["Surface:Position"]

    assert positions(material="Lens") == pytest.approx(positions(), abs=1e-5)


def test_a_light_starts_from_its_own_colour():
    lights = [SUN | {"color": 4}, SUN | {"color": 2, "material": "Dim"}]
    vsl = "material Dim { light properties { Light:Illumination /= 2 } }"
    assert center(scene_of([wall(0, "Matte")], vsl, lights=lights)) == pytest.approx(0.8 * (4 + 1))


def test_a_surface_may_change_each_light_before_the_default_uses_it():
    vsl = (
        "material Toon { surface illumination { Light:Illumination = floor(Light:Illumination); default() } }"
    )
    lights = [SUN | {"color": 1.5}, SUN | {"color": 2.5}]
    assert center(scene_of([wall(0, "Toon")], vsl, lights=lights)) == pytest.approx(0.8 * (1 + 2))


def test_a_story_tells_the_light_that_arrived_and_not_what_the_surface_made_of_it():
    vsl = "material Unlit { surface illumination { Light:Illumination = 0; default() } }"
    (light,) = trace_pixel(scene_of([wall(0, "Unlit")], vsl, lights=[SUN]), 0, 0).to_json()["lights"]
    assert (light["outcome"], list(light["illumination"])) == ("arrives", [1, 1, 1])


def test_any_shader_finds_a_point_of_the_lens():
    vsl = "material M { surface properties { Surface:Illumination = dot(Camera:Lens, Camera:Lens) } }"
    assert center(scene_of([wall(0, "M")], vsl), samples=256) == pytest.approx(0.5, abs=0.005)


def test_a_pinhole_draws_no_lens_points_unless_they_are_recorded():
    assert Need.LENS not in Need(int(Renderer(scene_of([wall(0, "Matte")])).world.fields["needs"]))
    vsl = "material M { surface properties { Surface:Illumination = random() } }"
    scene = scene_of([wall(0, "M")], vsl, render={"size": [64, 64]})
    recorded = render(scene, channels="Camera:Lens")
    assert (recorded.channels["Camera:Lens"] ** 2).sum(axis=2).mean() == pytest.approx(0.5, abs=0.02)
    assert (recorded.image == render(scene).image).all()


@pytest.mark.parametrize("body", ["{0}; default()", "default(); {0}"])
def test_the_default_light_keeps_a_tint(body):
    vsl = f"material Gel {{ light properties {{ {body.format('Light:Illumination *= (1, 0.5, 0)')} }} }}"
    lamp = {"type": "point", "position": [0, 0, 2], "color": 4, "material": "Gel"}
    assert center(scene_of([wall(0, "Matte")], vsl, lights=[lamp])) == pytest.approx([0.8, 0.4, 0])


@pytest.mark.parametrize("lens", [{}, {"near": 1}, {"aperture": 0.5, "focus": 3, "near": 1}])
def test_the_default_camera_keeps_a_changed_ray(lens):
    vsl = "material Moved { camera { Ray:Origin.z -= 2; Ray:Direction = (3, 0, -4); default() } }"
    scene = scene_of([wall(0, "Matte")], vsl, camera={"material": "Moved", **lens})
    assert center(scene, "Surface:Position") == pytest.approx([2.25, 0, 0], abs=1e-5)
    assert center(scene, "Ray:Origin")[2] == pytest.approx(3 - lens.get("near", 0))


@pytest.mark.parametrize(
    "neighbour", ["", "Surface:Shininess = 1; Surface:Diffuse = 0; Surface:Roughness = 1"]
)
def test_a_hit_finds_the_initial_properties_whatever_was_shaded_before_it(neighbour):
    vsl = f"""
        material Before {{ surface properties {{ {neighbour} }} }}
        material Reader {{
            surface properties {{
                Surface:Illumination = (Surface:Shininess, Surface:Diffuse, Surface:Roughness)
            }}
        }}"""
    above = {"shape": "box", "min": [-9, 0, 0], "max": [9, 9, 0.1], "material": "Before"}
    image = render(scene_of([above, wall(-1, "Reader")], vsl), size=[16, 16], threads=1).image
    assert (image[0] == 0).all()
    assert (image[-1] == [32, 1, 0]).all()


@pytest.mark.parametrize(
    "shaders",
    [
        "surface properties { if (Surface:Position.y > 0) Surface:Shininess = 1 }",
        "surface properties { if (Surface:Position.y < 0) return; Surface:Shininess = 1 }",
        "surface properties { Surface:Shininess = Surface:Position.y > 0 ? 1 : Surface:Shininess }",
        """surface geometry { Surface:Seen = Surface:Shininess }
           surface properties { Surface:Shininess = Surface:Position.y > 0 ? 1 : Surface:Seen }""",
    ],
)
def test_a_lone_material_finds_the_initial_value_of_a_property_that_it_writes(shaders):
    vsl = f"""
        channel float Surface:Seen
        material M {{
            {shaders}
            surface finishing {{ Surface:Illumination = Surface:Shininess }}
        }}"""
    image = render(scene_of([wall(0, "M")], vsl), size=[16, 16], threads=1).image
    assert (image[0] == 1).all()
    assert (image[-1] == 32).all()
