"""A hit has only the details that are read of it, and whoever may read them must find them there."""

import numpy as np
import pytest

from pipeline import Scene, render
from pipeline.geometry.packets import LOCAL_POSITION, UV
from pipeline.rendering import renderer
from pipeline.rendering.hit_details import hit_details

VSL = """
material ByUV { surface properties { Surface:Color = (Surface:UV, 30 * length(dFdx(Surface:UV))) } }
material ByPlace { surface properties { Surface:Color = fract(Surface:LocalPosition) } }
material Reading : Mirror { secondary ray { Surface:Illumination += (Traced Ray:UV, 0) } }
material ShowUV { image processing { Image:Illumination += (Image:UV, 0) } }
"""


def scene(extra="Mirror", **keys):
    names = ["ByUV", "ByPlace", "Matte", "Glass", extra]
    return {
        "vsl": VSL,
        "materials": {"both": {"use": "Mix", "a": "ByUV", "b": "Matte"}},
        "objects": [
            *(
                {"shape": "sphere", "center": [2 * n - 4, 1, n % 2], "material": name}
                for n, name in enumerate(names)
            ),
            {"shape": "plane", "material": "Matte"},
        ],
        "lights": [{"type": "distant", "direction": [1, -2, -1]}],
        "camera": {"position": [0, 3, 12], "look_at": [0, 1, 0]},
        "render": {"size": [40, 16], "samples": 1},
        **keys,
    }


def test_only_the_materials_that_read_a_detail_have_it():
    made = renderer.Renderer(Scene.from_dict(scene()))
    flags = hit_details(made.program, made.shading, made.outputs).by_binding
    assert (flags[:4] & (UV | LOCAL_POSITION)).tolist() == [UV, LOCAL_POSITION, 0, 0]


@pytest.mark.parametrize(
    ("given", "channels"),
    [
        (scene(), []),
        (scene("both"), []),
        (scene("Reading"), []),
        (scene(post=[{"use": "ShowUV"}]), []),
        (scene(), ["Surface:UV", "Surface:dLocaldx"]),
    ],
)
def test_the_same_as_with_every_detail_at_every_hit(monkeypatch, given, channels):
    def every_detail(*arguments):
        details = hit_details(*arguments)
        return details._replace(by_binding=np.full_like(details.by_binding, -1))

    sparing = render(given, channels=channels)
    monkeypatch.setattr(renderer, "hit_details", every_detail)
    lavish = render(given, channels=channels)
    assert np.array_equal(sparing.image, lavish.image)
    for name in channels:
        assert np.array_equal(sparing.channels[name], lavish.channels[name])
