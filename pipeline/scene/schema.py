"""A whole scene. It is checked when it is made, whether from a file or in Python."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from msgspec.structs import replace

from pipeline.scene.backdrop import FLOOR_MATERIAL
from pipeline.scene.keyframing import apply_keyframes
from pipeline.scene.keys import Key
from pipeline.scene.lights import AnyLight
from pipeline.scene.origin import Origin
from pipeline.scene.settings import Bake, Camera, Environment, Render, Table
from pipeline.scene.tables import SceneTables
from pipeline.scene.validation import Validator
from pipeline.scene.values import KeyPath
from pipeline.shapes import AnyShape, Mesh
from pipeline.shapes.bulk import Bulk
from pipeline.shapes.mesh import posing_at
from pipeline.shapes.shape import Shape, ShapeError
from vsl.diagnostics import Span, UserError
from vsl.inputs import beside

# What each key of a scene file holds.
KEYS: dict[str, Any] = {
    "include": list[str],
    "vsl": str,
    "render": Render,
    "camera": Camera,
    "environment": Environment,
    "materials": dict[str, dict[str, Any]],
    "lights": list[AnyLight],
    "objects": list[AnyShape],
    "post": list[dict[str, Any]],
    "bake": Bake,
    "keys": list[Key],
}


class Scene(SceneTables, kw_only=True):
    """Each table may be given as its class or as a dict, and each vector as any sequence.

    `materials` and `post` stay dicts: only their shaders know which parameters they take.
    """

    def __post_init__(self) -> None:
        self.check(KEYS)
        self.add_fixtures()

    def add_fixtures(self) -> None:
        """Takes in the cameras and lights that meshes ask for, and a transparent studio's shadow catcher."""
        if self.render.transparent and self.origin.is_studio:
            self.objects = [
                replace(shape, material="ShadowCatcher") if shape.material == FLOOR_MATERIAL else shape
                for shape in self.objects
            ]
        for index, shape in enumerate(self.objects):
            if isinstance(shape, Mesh) and shape.has_fixtures:
                from pipeline.scene.model_fixtures import add_fixtures

                with self.locating_meshes():
                    add_fixtures(self, index)
                self.check(("camera", "lights", "keys"))

    def check(self, keys: Iterable[str]) -> None:
        """Replaces these tables with checked copies, or raises their faults."""
        validator = Validator(self.origin)
        for key, value in _converted({key: getattr(self, key) for key in keys}, validator).items():
            setattr(self, key, value)
        validator.finish()
        apply_keyframes(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], origin: Origin | None = None) -> "Scene":
        """The scene for what a TOML file holds. Its paths are taken from the folder of `origin`."""
        scene = cls(origin=origin or Origin())
        validator = Validator(scene.origin)
        validator.check_keys(data, KEYS, "a scene", ())
        for key, value in _converted(data, validator).items():
            setattr(scene, key, value)
        validator.finish()
        scene.rename_files(scene.path)
        apply_keyframes(scene)
        return scene

    def locate(self, *path: str | int, key: bool = False) -> Span | str | None:
        """Where a value (or its key) was written: `locate("objects", 3, "material")`. Slow at first."""
        return self.origin.locate(path, key)

    def shapes(self) -> Iterator[tuple[KeyPath, Shape]]:
        """Every object and every part of one, with its path."""
        for index, shape in enumerate(self.objects):
            for path, part in shape.walk():
                yield ("objects", index, *path), part

    @property
    def time(self) -> float:
        """In seconds."""
        return self.render.time + self.subframe / self.render.fps

    @property
    def may_play(self) -> bool:
        """Whether it names a file of a kind that can hold animations."""
        files = {getattr(shape, "file", None) for _, shape in self.shapes()}
        return any(file and file.lower().endswith((".gltf", ".glb")) for file in files)

    @contextmanager
    def locating_meshes(self) -> Iterator[None]:
        """Shapes know neither the time nor where they were written. This poses them and places faults."""
        try:
            with posing_at(self.time):
                yield
        except ShapeError as fault:
            where, problem = self.locate("objects", *fault.path), fault.diagnostics[0]
            notes = () if isinstance(where, Span) else problem.notes
            raise UserError(problem._replace(where=where, notes=notes)) from None
        except UserError as fault:
            problem = fault.diagnostics[0]
            for path, shape in self.shapes() if problem.where is None else ():
                if (file := getattr(shape, "file", None)) and f"'{file}'" in problem.message:
                    raise UserError(problem._replace(where=self.locate(*path, "file"))) from None
            raise

    def path(self, name: str) -> str:
        """A usable path for a file that a material's parameter names."""
        return beside(self.origin.folder, os.path.expanduser(name))

    def encoding(self) -> dict[str, Any]:
        """The options of `write_image` that [render] holds."""
        settings = self.render
        ocio = None if settings.ocio is None else self.path(settings.ocio)
        keys = ("view", "bits", "dither", *(("size", "region") if settings.region else ()))
        return {key: getattr(settings, key) for key in keys} | {"ocio": ocio}

    def check_view(self) -> None:
        """Raises the fault of a view transform, which would otherwise show only once a picture is written."""
        from pipeline.io.images.display import Encoding

        try:
            Encoding(**self.encoding()).transform()
        except UserError as fault:
            problem = fault.diagnostics[0]
            key = "view" if self.render.view and "config" not in problem.message else "ocio"
            raise UserError(problem._replace(where=self.locate("render", key))) from None

    def files(self) -> list[str]:
        """The files that the scene names. A string among a material's parameters is taken for one."""
        parameters = (value for table in (*self.materials.values(), *self.post) for value in table.values())
        named = [
            self.origin.file,
            *self.include,
            self.environment.image,
            self.encoding()["ocio"],
            *(getattr(shape, "file", None) for _, shape in self.shapes()),
            *map(self.path, dict.fromkeys(value for value in parameters if isinstance(value, str))),
        ]
        return [name for name in dict.fromkeys(named) if name]

    def rename_files(self, rename: Callable[[str], str]) -> None:
        """Changes the paths of includes, meshes and the environment's image, in place."""
        rename = cache(rename)
        self.include = [rename(name) for name in self.include]
        if self.environment.image is not None:
            self.environment.image = rename(self.environment.image)
        for _, shape in self.shapes():
            if (file := getattr(shape, "file", None)) is not None:
                shape.file = rename(file)  # type: ignore[attr-defined]


def _converted(data: Mapping[str, Any], validator: Validator) -> dict[str, Any]:
    tables = {}
    for key, kind in KEYS.items():
        if key not in data:
            continue
        value = data[key]
        if key == "include" and isinstance(value, str | os.PathLike):
            value = [value]
        if key == "objects" and isinstance(value, list) and any(type(item) is Bulk for item in value):
            tables[key] = [
                item if type(item) is Bulk else validator.convert(item, AnyShape, (key, index))
                for index, item in enumerate(value)
            ]
        else:
            tables[key] = validator.convert(value, kind, (key,))
        # Shapes have checked themselves.
        if key != "objects":
            _report_faults(tables[key], (key,), validator)
    return tables


def _report_faults(value: object, path: KeyPath, validator: Validator) -> None:
    if isinstance(value, list):
        for index, item in enumerate(value):
            _report_faults(item, (*path, index), validator)
    elif isinstance(value, Table):
        for key, message in value.faults():
            validator.report((*path, key), message)
