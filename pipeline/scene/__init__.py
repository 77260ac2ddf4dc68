"""Scenes: their schema, and the readers of their files."""

from pipeline.scene.keys import Key
from pipeline.scene.lights import AnyLight, AreaLight, DistantLight, Light, PointLight, SpotLight
from pipeline.scene.schema import Scene
from pipeline.scene.settings import Bake, Camera, Environment, Render
from pipeline.scene.values import to_color

__all__ = [
    "AnyLight",
    "AreaLight",
    "Bake",
    "Camera",
    "DistantLight",
    "Environment",
    "Key",
    "Light",
    "PointLight",
    "Render",
    "Scene",
    "SpotLight",
    "to_color",
]
