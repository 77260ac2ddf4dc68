"""Keyframe animation: evaluates a scene's keys at a frame. Only the tables that have keys are copied."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Generic, TypeVar, get_type_hints

from msgspec.structs import asdict

from pipeline.scene.keys import Curve
from pipeline.scene.settings import Table
from pipeline.scene.tables import SceneTables
from pipeline.scene.validation import Validator
from pipeline.scene.values import BadValue, KeyPath, names_in_key
from pipeline.util.quoting import shown
from vsl.diagnostics import Diagnostic, UserError, suggestion

S = TypeVar("S", bound=SceneTables)

# An example of a path into each table that can be animated.
_FORMS = {
    "camera": "camera.position",
    "environment": "environment.rotation",
    "render": "render.ambient",
    "objects": "objects.NAME.translate",
    "lights": "lights.0.color",
    "materials": "materials.NAME.tint",
    "post": "post.0.strength",
}
_INNER_TABLES = ("channels", "parameters")
_THE_SAME_IN_EVERY_FRAME = {("render", "size"), ("render", "frame"), ("render", "fps")}


@cache
def _is_whole(table: type, field: str) -> bool:
    declared = get_type_hints(table).get(field)
    return declared is int or declared == int | None


def with_frame(fault: Diagnostic, frame: int) -> Diagnostic:
    return fault._replace(notes=tuple(dict.fromkeys((*fault.notes, f"at frame {frame}"))))


@contextmanager
def at_frame(frame: int) -> Iterator[None]:
    """Adds the frame's number to the faults that the block raises."""
    try:
        yield
    except UserError as fault:
        raise UserError(*(with_frame(each, frame) for each in fault.diagnostics)) from None


class Timeline(Generic[S]):
    """A scene's keys, by the table that each changes. A value that was set from outside is not keyed."""

    def __init__(self, scene: S) -> None:
        self._scene = scene
        self.curves: dict[KeyPath, dict[str, Curve]] = {}
        self._key_frames: dict[KeyPath, set[int]] = {}
        self._named: dict[str, list[KeyPath]] = {}
        for index, shape in enumerate(scene.objects):
            for path, part in shape.walk():
                if part.name is not None:
                    self._named.setdefault(part.name, []).append((index, *path))
        self._origin = scene.origin.without(())
        self._origin.keyed = {}
        validator = Validator(self._origin)
        for index, key in enumerate(scene.keys):
            try:
                owner, field = self._resolve(key.path)
            except BadValue as fault:
                validator.report(("keys", index, "path"), fault.message)
                continue
            if (*owner, field) not in self._origin.overridden:
                self._origin.keyed[*owner, field] = index
                self.curves.setdefault(owner, {})[field] = Curve(key)
                self._key_frames.setdefault(owner, set()).update(key.frames)
        validator.finish()

    def scene_at(self, frame: int, subframe: float = 0) -> S:
        """`subframe` moves the time on, in frames, for all but the settings and the image passes."""
        scene = copy.copy(self._scene)
        scene.origin, scene.subframe = self._origin, subframe
        for name in {str(owner[0]) for owner in self.curves if len(owner) > 1}:
            setattr(scene, name, getattr(scene, name).copy())
        for index in {int(owner[1]) for owner in self.curves if len(owner) > 2}:
            scene.objects[index] = copy.copy(scene.objects[index])
        # A csg goes before its parts, which it would otherwise put back.
        for owner in sorted(self.curves, key=len):
            holder = _follow(scene, owner[:-1])
            table = self._table_at(owner, frame, 0 if owner[0] in ("render", "post") else subframe)
            if isinstance(holder, list | dict):
                holder[owner[-1]] = table  # type: ignore[index]
            else:
                setattr(holder, str(owner[-1]), table)
        scene.render = self._checked(scene.render, {"frame": frame}, ("render",))
        return scene

    def poses(self) -> Iterator[tuple[KeyPath, Any]]:
        """Each keyed table, at each frame that its keys name. Raises the fault of any that has one."""
        for owner, frames in self._key_frames.items():
            yield from ((owner, self._table_at(owner, frame)) for frame in sorted(frames))

    def poses_along(self, owner: KeyPath, most: int) -> dict[int, Any]:
        """A keyed table at evenly spaced frames from its first key to its last, less any with a fault."""
        first, last, poses = min(self._key_frames[owner]), max(self._key_frames[owner]), {}
        for step in range(most):
            frame = first + (last - first) * step // (most - 1)
            with suppress(UserError):
                poses[frame] = self._table_at(owner, frame)
        return poses

    def _table_at(self, owner: KeyPath, frame: int, subframe: float = 0) -> Any:
        table = _follow(self._scene, owner)
        values = {field: curve.at(frame, subframe) for field, curve in self.curves[owner].items()}
        if isinstance(table, dict):
            return table | values
        for field, value in values.items():
            current = getattr(table, field, None)
            if type(value) is float and _is_whole(table.__class__, field):
                values[field] = round(value)
            elif type(current) is tuple and type(value) in (int, float):
                values[field] = [value] * len(current)
        with at_frame(frame):
            return self._checked(table, values, owner)

    def _checked(self, table: Any, values: dict[str, Any], owner: KeyPath) -> Any:
        validator, config = Validator(self._origin), table.__struct_config__
        tag = {config.tag_field: config.tag} if config.tag_field else {}
        keyed = validator.convert(tag | asdict(table) | values, type(table), owner)
        for field, message in keyed.faults() if isinstance(keyed, Table) else ():
            validator.report((*owner, field if field in values else next(iter(values))), message)
        validator.finish()
        return keyed

    def _resolve(self, path: str) -> tuple[KeyPath, str]:
        """The table that a path leads to, and the name of the value in it."""
        table, *names = names_in_key(path) or [path]
        if table not in _FORMS:
            hint = suggestion(table, _FORMS) or f"; it may start with {', '.join(_FORMS)}"
            raise BadValue(f"a key's path cannot start with {shown(table)}{hint}")
        if table == "objects" and len(names) == 3 and names[1] in _INNER_TABLES:
            return self._resolve_inner(path, names)
        if len(names) != _FORMS[table].count("."):
            raise BadValue(f"expected a path such as '{_FORMS[table]}', not {shown(path)}")
        owner: KeyPath = (table, *self._entry(table, names[0])) if len(names) > 1 else (table,)
        if (*owner, names[-1]) in _THE_SAME_IN_EVERY_FRAME:
            raise BadValue(f"{shown(path)} cannot have keys: it is the same in every frame")
        return self._unkeyed(path, owner, names[-1])

    def _resolve_inner(self, path: str, names: list[str]) -> tuple[KeyPath, str]:
        shape: KeyPath = ("objects", *self._entry("objects", names[0]))
        if names[2] not in (getattr(_follow(self._scene, shape), names[1], None) or ()):
            raise BadValue(f"the object must give {shown(names[2])} a value in '{names[1]}' too")
        return self._unkeyed(path, (*shape, names[1]), names[2])

    def _unkeyed(self, path: str, owner: KeyPath, field: str) -> tuple[KeyPath, str]:
        if (*owner, field) in self._origin.keyed:
            raise BadValue(f"{shown(path)} has keys already; put all of its frames in one entry")
        return owner, field

    def _entry(self, table: str, name: str) -> KeyPath:
        entries = getattr(self._scene, table)
        if table == "materials":
            if name not in entries:
                raise BadValue(f"[materials] has no entry {shown(name)}{suggestion(name, entries)}")
            return (name,)
        if name.isascii() and name.isdigit() and len(name) < 18:
            if int(name) >= len(entries):
                raise BadValue(f"'{table}' has no entry {name}: it has {len(entries)}, counted from 0")
            return (int(name),)
        if table != "objects":
            raise BadValue(f"an entry of '{table}' goes by its number, counted from 0, not by {shown(name)}")
        found = self._named.get(name, [])
        if len(found) > 1:
            raise BadValue(f"{len(found)} objects are named {shown(name)}")
        if not found:
            raise BadValue(f"no object is named {shown(name)}{suggestion(name, self._named)}")
        return found[0]


def _follow(table: Any, path: KeyPath) -> Any:
    for key in path:
        table = table[key] if hasattr(table, "__getitem__") else getattr(table, str(key))
    return table


def apply_keyframes(scene: SceneTables) -> None:
    """Checks the keys of a scene that is being made, and gives it their values at its own frame."""
    if not scene.keys:
        return
    timeline = Timeline(scene)
    for _ in timeline.poses():
        pass
    keyed = timeline.scene_at(scene.render.frame)
    for name in (*_FORMS, "origin"):
        setattr(scene, name, getattr(keyed, name))
