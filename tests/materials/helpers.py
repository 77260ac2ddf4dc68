"""Textbook optics, and short ways to set up small scenes."""

import math

import numpy as np

from pipeline import render
from tests.support import center, scene_of

WHITE_SKY = {"color": 1}
DEEP = {"depth": 40, "threshold": 1e-7}
# Shows the direction of each ray that misses.
COMPASS = "material Compass { background { Surface:Illumination = Ray:Direction } }\n"


def fresnel(cosine, before, after):
    """Unpolarised reflectance, from index `before` into index `after`."""
    beyond = np.sqrt(np.maximum(1 - (before / after) ** 2 * (1 - np.square(cosine)), 0))
    s = (before * cosine - after * beyond) / (before * cosine + after * beyond)
    p = (after * cosine - before * beyond) / (after * cosine + before * beyond)
    return (s**2 + p**2) / 2


def cos(degrees):
    return math.cos(math.radians(degrees))


def sin(degrees):
    return math.sin(math.radians(degrees))


def use(name, **parameters):
    return {"use": name, **parameters}


def box(material, low, high, **keys):
    return {"shape": "box", "min": low, "max": high, "material": material, **keys}


def floor(material, height=0, **keys):
    return {"shape": "plane", "point": [0, height, 0], "normal": [0, 1, 0], "material": material, **keys}


def sun(color=1, direction=(0, -1, 0)):
    return {"type": "distant", "direction": direction, "color": color}


def seen(objects, channel="Surface:Illumination", **tables):
    """What the one ray from (0, 0, 5) to the origin sees, unless `tables` move it."""
    return center(scene_of(objects, **tables), channel)


def picture(objects, size=24, channel="Surface:Illumination", **tables):
    return render(scene_of(objects, **tables), channels=[channel], size=[size, size]).channels[channel]


def from_angle(degrees, distance=5):
    """A camera that looks at the origin from this far off the vertical. Its one pixel is tiny."""
    return {"position": (distance * sin(degrees), distance * cos(degrees), 0), "fov": 0.001}


def pixel_directions(size, fov):
    """For a camera that looks along -Z."""
    steps = ((np.arange(size) + 0.5) / size * 2 - 1) * math.tan(math.radians(fov / 2))
    directions = np.stack([*np.meshgrid(steps, -steps), -np.ones((size, size))], axis=-1)
    return directions / np.linalg.norm(directions, axis=-1, keepdims=True)


def globe(material, rings=6, sectors=10, smooth=True, **keys):
    """A coarse mesh of the unit sphere."""
    down, around = np.meshgrid(
        np.linspace(0, np.pi, rings + 1), np.arange(sectors) * 2 * np.pi / sectors, indexing="ij"
    )
    points = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], -1)
    points = points.reshape(-1, 3).round(12)
    faces = []
    for ring in range(rings):
        for sector in range(sectors):
            a, b = ring * sectors + sector, ring * sectors + (sector + 1) % sectors
            faces += [(a, b, b + sectors)] * (ring > 0) + [(a, b + sectors, a + sectors)] * (ring < rings - 1)
    normals = {"normals": points.tolist()} if smooth else {}
    return {
        "shape": "mesh",
        "vertices": points.tolist(),
        "faces": faces,
        "material": material,
        **normals,
        **keys,
    }
