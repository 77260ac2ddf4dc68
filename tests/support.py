"""Small scenes for tests."""

from pathlib import Path

from pipeline import Scene, render

EXAMPLES = Path(__file__).parents[1] / "examples"


def scene_of(objects=(), vsl="", position=(0, 0, 5), look_at=(0, 0, 0), fov=40, **tables):
    """One pixel and one sample unless `render` says otherwise, so the only ray goes straight ahead."""
    tables["render"] = {"size": [1, 1], "samples": 1, **tables.get("render", {})}
    tables["camera"] = {"position": position, "look_at": look_at, "fov": fov, **tables.get("camera", {})}
    return Scene.from_dict({"objects": list(objects), "vsl": vsl, **tables})


def center(scene, channel="Surface:Illumination", **settings):
    """A channel's value at the middle pixel."""
    pixels = render(scene, channels=[channel], **settings).channels[channel]
    return pixels[pixels.shape[0] // 2, pixels.shape[1] // 2]


def wall(z, material, facing=1):
    """A plane across the Z axis."""
    return {"shape": "plane", "point": [0, 0, z], "normal": [0, 0, facing], "material": material}


def ball(material, center=(0, 0, 0), radius=1):
    return {"shape": "sphere", "center": center, "radius": radius, "material": material}
