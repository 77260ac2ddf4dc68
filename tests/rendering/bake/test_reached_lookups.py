import pytest

from pipeline.rendering.renderer import Renderer
from tests.support import ball, scene_of

PROBES = """
channel float Ray:Mood
material Probed {
    param bool wanted = false
    surface finishing {
        if (!wanted || Surface:Distance > 3) return
        Surface:Illumination += reflection_probe(Surface:Position, Surface:Normal)
    }
}
material Moody {
    surface finishing {
        if (Ray:Mood > 0) Surface:Illumination += irradiance(Surface:Position, Surface:Normal)
    }
}
material Setter {
    param bool sets = false
    surface properties { Surface:Reflection = 1 }
    ray setup { if (sets) Traced Ray:Mood = 1 }
}
"""


def lookups(*entries):
    materials = {f"m{number}": entry for number, entry in enumerate(entries)}
    return Renderer(scene_of([ball(name) for name in materials], PROBES, materials=materials)).lookups


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, set()),
        ({"Roughness": 0.7}, {"prefiltered_radiance"}),
        ({"Roughness": 0.7, "Prefiltered": False}, {"irradiance"}),
        ({"Prefiltered": False}, set()),
        ({"UseProbe": True}, {"reflection_probe"}),
        ({"HitLighting": 1}, {"prefiltered_radiance", "surface_cache"}),
        ({"HitLighting": 2}, {"prefiltered_radiance", "surface_cache", "screen_color", "screen_visibility"}),
    ],
)
def test_only_the_tables_that_the_values_reach_are_baked(parameters, expected):
    assert lookups({"use": "TracedReflections", **parameters}) == expected


def test_one_binding_that_reaches_a_table_is_enough():
    assert lookups({"use": "Probed"}, {"use": "Probed"}) == set()
    assert lookups({"use": "Probed"}, {"use": "Probed", "wanted": True}) == {"reflection_probe"}


def test_a_ray_channel_that_another_material_sets_may_lead_to_a_table():
    assert lookups({"use": "Moody"}, {"use": "Setter"}) == set()
    assert lookups({"use": "Moody"}, {"use": "Setter", "sets": True}) == {"irradiance"}
