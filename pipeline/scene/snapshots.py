"""Snapshots of a scene's objects, to tell quickly that they have not changed since the last render."""

import copy
import operator
import pickle
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from pipeline.scene.origin import Origin
from pipeline.scene.schema import Scene
from vsl.diagnostics import UserError


class Snapshot(NamedTuple):
    """`values` names each of the `grids`, the arrays with rows, by its number, shape and type."""

    values: bytes
    grids: list[np.ndarray]


def snapshot_of(objects: Any) -> Snapshot | None:
    """None if they hold something that cannot be compared."""
    grids: dict[int, tuple[np.ndarray, msgspec.msgpack.Ext]] = {}

    def encoded(value: Any) -> msgspec.msgpack.Ext:
        if not isinstance(value, np.ndarray) or value.ndim < 2:
            return msgspec.msgpack.Ext(0, pickle.dumps(value, 5))
        if id(value) not in grids:
            grids[id(value)] = (
                value,
                msgspec.msgpack.Ext(1, pickle.dumps((len(grids), value.shape, value.dtype))),
            )
        return grids[id(value)][1]

    try:
        values = msgspec.msgpack.encode(objects, enc_hook=encoded)
    except (pickle.PicklingError, TypeError, AttributeError, ValueError, OverflowError, RecursionError):
        return None
    return Snapshot(values, [grid for grid, _ in grids.values()])


# By origin, so that an entry goes when its scene does.
_checked: WeakKeyDictionary[Origin, tuple[Snapshot, list[Any]]] = WeakKeyDictionary()


def checked_objects(scene: Scene) -> list[Any] | None:
    """Checked copies, which must not be changed: the last ones, if they still hold. None if there is a fault.

    Copies share the scene's grids, whose contents are checked when geometry is built from them.
    """
    now, (before, objects) = snapshot_of(scene.objects), _checked.get(scene.origin, (None, []))
    if not (
        now and before and now.values == before.values and all(map(operator.is_, now.grids, before.grids))
    ):
        unkeyed = copy.copy(scene)
        unkeyed.keys = []
        try:
            unkeyed.check(["objects"])
        except UserError:
            return None
        objects = unkeyed.objects
        if now:
            _checked[scene.origin] = now, objects
    return list(objects)
