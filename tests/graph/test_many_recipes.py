"""In scenes of very many recipes, kernels share modules and store through a routine."""

import numpy as np

from pipeline import render
from pipeline.graph import compiler
from tests.support import scene_of

# The two sides of the branch write the same channel, so each store must keep to its own lanes.
STRIPED = """material Striped{0} {{
    surface properties {{
        Surface:Color = 0
        if (Surface:Position.y > 0) Surface:Illumination = ({0}, 1, 0)
        else Surface:Illumination = ({0}, 0, abs(Surface:Normal.z))
    }}
}}"""


def test_each_kernel_writes_its_own_lanes(monkeypatch):
    for limit in ("_MANY_RECIPES", "_FAVOURS_SIZE_FROM"):
        monkeypatch.setattr(compiler, limit, 1)
    strips = [
        {
            "shape": "rectangle",
            "corner": [n - 2, -2, 0],
            "u": [1, 0, 0],
            "v": [0, 4, 0],
            "material": f"Striped{n}",
        }
        for n in range(4)
    ]
    vsl = "\n".join(map(STRIPED.format, range(4)))
    image = render(scene_of(strips, vsl, (0, 0, 2), fov=90, render={"size": [4, 4]})).image
    expected = [[(n, row < 2, row >= 2) for n in range(4)] for row in range(4)]
    np.testing.assert_allclose(image, expected, atol=1e-6)
