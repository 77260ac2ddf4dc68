"""Material lists, wires, pruning and parameters."""

import numpy as np
import pytest
from pytest import approx

from pipeline import UserError, render
from pipeline.rendering.renderer import Renderer
from pipeline.scheduler.world import CONSTANTS_SLOT
from tests.support import ball, center, scene_of, wall

SHADERS = """
channel float Surface:Wear
channel float Surface:Dust

material Worn {
    param float amount = 0.25
    surface properties { Surface:Wear = amount }
}
material Dusty {
    param float amount = 0.5
    surface properties { Surface:Dust = amount }
}
material Glow {
    param color tint = 1
    surface properties { Surface:Illumination = Surface:Illumination * 10 + tint }
}
material Twice {
    surface illumination { default(); default() }
}
"""


def listed(*names, **materials):
    return scene_of([wall(0, list(names))], SHADERS, materials=materials)


def test_materials_run_as_listed_each_with_its_own_values():
    scene = listed("a", "b", "a", a={"use": "Glow", "tint": 1}, b={"use": "Glow", "tint": 2})
    assert center(scene).tolist() == [121] * 3


def test_a_wire_puts_its_channels_writers_first():
    scene = listed("wired", "Glow", "Worn", wired={"use": "Glow", "tint": "surface:wear"})
    assert center(scene).tolist() == [3.5] * 3


def test_a_cycle_of_wires_is_named():
    scene = listed(
        "a", "b", a={"use": "Worn", "amount": "Surface:Dust"}, b={"use": "Dusty", "amount": "Surface:Wear"}
    )
    with pytest.raises(UserError, match=r"cycle: a\.amount reads Surface:Dust, which b writes; b\.amount"):
        render(scene)


def test_default_runs_once_however_often_it_is_called():
    scene = scene_of(
        [wall(0, ["Twice", "Twice"])], SHADERS, lights=[{"type": "distant", "direction": [0, 0, -1]}]
    )
    assert center(scene) == approx([0.8] * 3)


def test_an_unread_channel_costs_no_code_until_it_is_asked_for():
    def code(scene):
        return [kernel.code.object_file for kernel in Renderer(scene).program.kernels.values()]

    assert code(listed("Worn")) == code(scene_of([wall(0, None)], SHADERS))
    assert center(listed("Worn"), "Surface:Wear") == 0.25


def test_many_shaders_share_modules_and_an_edit_leaves_the_others_alone():
    def modules(levels):
        shaders = "".join(
            f"material M{n} {{ surface properties {{ Surface:Illumination = {level} }} }}\n"
            for n, level in enumerate(levels)
        )
        balls = [ball(f"M{n}", (n - 149.5, 0, 0), 0.4) for n in range(300)]
        fov = np.degrees(2 * np.arctan(0.5 / 1000))
        renderer = Renderer(
            scene_of(balls, shaders, (0, 0, 1000), fov=fov, render={"size": [300, 1]}), threads=2
        )
        assert renderer.render_window().picture[0, :, 0].tolist() == levels
        return {kernel.code.digest for kernel in renderer.program.kernels.values()}

    before, after = modules([*range(300)]), modules([*range(7), 1000, *range(8, 300)])
    assert 1 < len(before) < 30 and len(after - before) == 1


def test_many_colours_share_one_kernel_and_each_lane_gets_its_own():
    colors = np.random.default_rng(0).random((100, 3), np.float32)
    balls = [ball(f"m{i}", (i - 49.5, 0, 0), 0.4) for i in range(100)]
    materials = {f"m{i}": {"use": "Emitter", "color": color.tolist()} for i, color in enumerate(colors)}
    fov = np.degrees(2 * np.arctan(0.5 / 1000))
    scene = scene_of(balls, position=(0, 0, 1000), fov=fov, materials=materials, render={"size": [100, 1]})
    renderer = Renderer(scene)
    assert np.array_equal(renderer.render_window().picture[0], colors)
    assert len(renderer.program.kernels) == len(Renderer(scene_of([ball("Emitter")])).program.kernels)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"use": "Glas"}, "there is no material 'Glas'; did you mean 'Glass'?"),
        ({"use": "Glow", "tnt": 1}, "Glow has no parameter 'tnt'; did you mean 'tint'?"),
        ({"use": "Glow", "tint": [1, 2]}, "expected one number, three"),
        ({"use": "Worn", "amount": True}, "expected a number, not True"),
        ({"use": "Glow", "tint": "Surface:Weir"}, "did you mean 'Surface:Wear'?"),
        ({"use": "Worn", "amount": "Surface:Normal"}, "expected a float channel, but Surface:Normal is vec3"),
        (
            {"use": "Glow", "tint": "Light:Direction"},
            "'surface properties', which cannot read Light:Direction",
        ),
    ],
)
def test_faults_in_an_entry(entry, message):
    with pytest.raises(UserError) as caught:
        render(listed("m", m=entry))
    assert message in str(caught.value)


def test_the_defaults_cannot_be_replaced_by_accident():
    with pytest.raises(UserError, match="holds the default shaders"):
        render(scene_of([ball("StageDefaults")], "material StageDefaults {}"))


def test_recipes_with_the_same_constants_share_the_kernel_that_finds_them():
    glows = ["Surface:Position.x", "noise(Surface:Position)", "2", "3"]
    text = "\n".join(
        f"material M{n} {{ surface properties {{ Surface:Emission = {glow} }} }}"
        for n, glow in enumerate(glows)
    )
    renderer = Renderer(scene_of([ball(f"M{n}", (3 * n, 0, 0)) for n in range(4)], vsl=text))
    bindings = renderer.shading.bindings[:4]
    kernels = [renderer.program.slots[binding.recipe][CONSTANTS_SLOT] for binding in bindings]
    assert kernels[0] == kernels[1] and len(set(kernels)) == 3
