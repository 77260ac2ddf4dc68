"""Shadow rays that take their hits from a list must find what they would by traversal."""

import numpy as np
import pytest

from pipeline.rendering.renderer import Renderer
from tests.geometry.tracing import globe
from tests.support import ball, center, scene_of, wall

VSL = """
material Tinted {
    param float share = 0.9
    surface properties { Surface:Color = 0; Surface:Transparency = share }
}
material Smoke {
    surface properties { Surface:Color = 0; Surface:Transparency = 1; Volume:Absorption = 0.1 }
}
material Measuring {
    surface properties { Surface:Color = 0; Surface:Transparency = Surface:Footprint / 2000 }
}
material White {
    surface properties { Surface:Color = 1 }
}
float onion(vec3 p, float shells) {
    float turns = length(p) * shells
    return (abs(turns - clamp(round(turns - 0.75), 0, shells - 1) - 0.75) - 0.25) / shells
}
"""


def shadow_of(objects):
    """Their transmittance along Z. The camera looks at the wall from beside them."""
    lights = [{"type": "distant", "direction": [0, 0, -1]}]
    shaded, open_ = (
        center(scene_of([wall(0, "White"), *each], VSL, position=(900, 0, 1), lights=lights))[0]
        for each in (objects, [])
    )
    return shaded / open_


def sheet(z):
    """The ray meets the diagonal, and so both triangles."""
    return {"shape": "rectangle", "corner": [-1, -1, z], "u": [2, 0, 0], "v": [0, 2, 0], "material": "Tinted"}


@pytest.mark.parametrize("count", [1, 15, 16, 17, 40])
def test_nested_balls_fewer_and_more_than_a_list_holds(count):
    balls = [ball("Tinted", (0.1, 0, 50), 1 + number) for number in range(count)]
    assert shadow_of(balls) == pytest.approx(0.9 ** (2 * count), rel=1e-4)


def test_a_crossing_on_a_shared_edge_counts_once():
    assert shadow_of([sheet(2), sheet(3), wall(4, "Tinted")]) == pytest.approx(0.9**3, rel=1e-5)


def test_a_sheet_in_front_leaves_the_footprint_behind_it_as_it_was():
    alone = shadow_of([wall(400, "Measuring")])
    assert shadow_of([wall(300, "Tinted"), wall(400, "Measuring")]) == pytest.approx(0.9 * alone, rel=1e-4)


def test_both_walls_of_a_tube():
    tube = {"shape": "cone", "base": [0, -1, 3], "top": [0, 1, 3], "radius": 1, "material": "Tinted"}
    assert shadow_of([tube]) == pytest.approx(0.9**2, rel=1e-5)


def onion(material, place, radius, shells):
    """Each shell is as thick as the gap inside it."""
    field = {"shape": "sdf", "function": "onion", "parameters": {"shells": shells}}
    return {**field, "scale": radius, "translate": place, "material": material}


@pytest.mark.parametrize("shells", [1, 3, 9])
def test_the_shells_of_a_field_between_balls(shells):
    balls = [ball("Tinted", (0.01, 0, 50), radius) for radius in (0.1, 11)]
    field = onion("Tinted", (0.01, 0, 50), 10, shells)
    assert shadow_of([field, *balls]) == pytest.approx(0.9 ** (4 * shells + 4), rel=1e-4)


@pytest.mark.parametrize("aside", [0.3, 1, 2, 3])
def test_smoke_that_fills_a_hollow_field_is_entered_and_left_at_its_wall(aside):
    objects = [onion("Tinted", (aside, 0, 50), 10, 1), ball("Smoke", (aside, 0, 50), 5)]
    assert shadow_of(objects) == pytest.approx(0.9**4 * np.exp(-0.2 * np.sqrt(25 - aside**2)), rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_jumble_with_lists_and_without(seed):
    rng, (vertices, faces) = np.random.default_rng(seed), globe(6)
    objects = [wall(-2, "White")]
    for material in ["Tinted", "Glass", "amber", "White"] * 2:
        low, middle, other = rng.integers(-4, 3, (3, 3)) / 2
        corners = (vertices * 0.5 + other).tolist()
        objects += [
            {"shape": "box", "min": low.tolist(), "max": (low + 1).tolist(), "material": material},
            ball(material, middle.tolist(), rng.uniform(0.2, 0.8)),
            {"shape": "mesh", "vertices": corners, "faces": faces.tolist(), "material": material},
        ]
    if seed == 0:
        objects += [onion(each, rng.uniform(-1, 1, 3).tolist(), 1, 2) for each in ("amber", "Tinted")]
    tables = {
        "materials": {"amber": {"use": "Glass", "absorption": [0.1, 0.5, 2]}},
        "lights": [{"type": "point", "position": [2.1, 3.2, 6], "color": 40}],
        "render": {"size": [64, 48], "depth": 3},
    }
    renderer = Renderer(scene_of(objects, VSL, position=(1, 0.3, 7), **tables))
    listed = renderer.render_window().picture
    renderer.geometry._bvh["list_hits"] = 0
    searched = renderer.render_window().picture
    assert (listed != searched).any()
    assert np.abs(listed - searched).max() < 1e-3 * searched.max()
