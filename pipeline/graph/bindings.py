"""Binding a scene's material names to VSL materials and their parameters' values."""

import os
import struct
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import materials
from pipeline.graph.findings import ListWarning
from pipeline.graph.frame_layout import rows_for
from pipeline.graph.library import Declarations, MaterialInfo
from pipeline.graph.mixes import MOST_SIDES, SIDE_KEYS, TooManySides, flatten_mixes
from pipeline.graph.parameters import check_choice, is_wire, pack, pack_default, wired_channel
from pipeline.graph.recipes import Coloring, Layer, Link, Recipe, Role, WiringError
from pipeline.graph.wires import (
    Port,
    cycle_message,
    find_cycle,
    fitted_port,
    material_of,
    output_channels,
    port_in,
)
from pipeline.scene.schema import Scene
from pipeline.scene.values import KeyPath
from pipeline.textures.texture_use import TextureUse
from vsl.channels import Channel
from vsl.diagnostics import Diagnostic, Source, UserError, error, read_source, suggestion
from vsl.limits import LARGEST_FILE
from vsl.types import INITIALIZATION, Stage, Type

# A name, a list of names, an entry like those of [materials], or nothing.
Reference = str | Sequence[str | dict[str, Any]] | dict[str, Any] | None
Declarer = Callable[[Scene, Iterable[str]], Declarations]
MOST_LAYERS = 64
MOST_NODES = 256


class Use(NamedTuple):
    """A place in the scene that names materials."""

    role: Role
    reference: Reference
    path: KeyPath


class Binding(NamedTuple):
    """`parameters` holds each layer's values in their declared order, and `values` has the same by name."""

    recipe: Recipe
    parameters: bytes
    layer_paths: tuple[KeyPath, ...]
    values: tuple[dict[str, bytes], ...]

    def zeros(self, layer: int) -> set[str]:
        return {name for name, words in self.values[layer].items() if not any(words)}


class _Entry(NamedTuple):
    layer: Layer
    parameters: bytes
    path: KeyPath
    values: dict[str, bytes]
    ports: dict[str, Port]
    name: str = ""
    # A mix's `a` and `b`, as they are written.
    sides: tuple[Reference, ...] = ()


def _parts(reference: Reference) -> Sequence[Any]:
    if reference is None:
        return ()
    return [reference] if isinstance(reference, (str, dict)) else reference


def _is_reference(value: object) -> bool:
    parts = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(part, str | dict) for part in parts)


def _layer_names(binding: Binding) -> list[str | int]:
    return [
        path[1] if path[:-1] == ("materials",) else layer.material
        for layer, path in zip(binding.recipe.layers, binding.layer_paths, strict=True)
    ]


def _vsl_names(scene: Scene, uses: Sequence[Use]) -> Iterator[str]:
    parts = [*scene.materials.values(), *(part for use in uses for part in _parts(use.reference))]
    for part in parts:
        name = part.get("use") if isinstance(part, dict) else part
        if isinstance(name, str):
            yield name
        if isinstance(part, dict):
            for key, value in part.items():
                if port := port_in(value):
                    yield port.entry
                if key in SIDE_KEYS and _is_reference(value):
                    parts += _parts(value)
    yield from (name for name, entry in scene.materials.items() if "use" not in entry)


def own_sources(scene: Scene) -> tuple[list[Source], list[Diagnostic]]:
    """The VSL that the scene includes or holds, and the faults of the files that cannot be read."""
    sources, faults = [], []
    for index, path in enumerate(scene.include):
        try:
            sources.append(read_source(path, LARGEST_FILE))
        except UserError as fault:
            (problem,) = fault.diagnostics
            faults.append(problem._replace(where=problem.where or scene.locate("include", index)))
    return [*sources, _inline_source(scene)] if scene.vsl else sources, faults


def _inline_source(scene: Scene) -> Source:
    """Its path lies in the scene's folder, where its imports are looked for."""
    written = scene.origin.vsl
    if written and written.text == scene.vsl:
        return written._replace(path=scene.path(os.path.basename(written.path)))
    return Source(scene.path("<vsl>"), scene.vsl)


class Binder:
    """Binds every use, and checks the entries that nothing uses too. It gathers its `faults`.

    The outputs of entries that are `watched`, in lower case, get channels of their own; None watches all.
    The bindings of mixes' sides come after those of the surfaces.
    """

    def __init__(
        self, scene: Scene, uses: Sequence[Use], declarer: Declarer, watched: Collection[str] | None = ()
    ) -> None:
        self._scene, self._watched = scene, watched
        self.faults: list[Diagnostic] = []
        self.declarations: Declarations = declarer(scene, _vsl_names(scene, uses))
        # A texture's number is its place here, from 1; 0 is no texture.
        self.textures: list[TextureUse] = []
        self._defaults: dict[str, list[bytes]] = {}
        self._entries = {
            name: self._entry({"use": name, **entry}, ("materials", name), name)
            for name, entry in scene.materials.items()
        }
        self._refuse_cycles()
        # The material of each name whose outputs a surface has.
        self._nodes: dict[str, str] = {}
        self._mixed: list[tuple[Use, Binding]] = []
        # For each binding that is a mix, those of its sides. The one before them finds their shares.
        self.mixes: dict[int, range] = {}
        self._surfaces = sum(use.role is Role.SURFACE for use in uses)
        self.bindings = [self._bind(number, use) for number, use in enumerate(uses)]
        self._uses = [*uses[: self._surfaces], *(use for use, _ in self._mixed), *uses[self._surfaces :]]
        self.bindings[self._surfaces : self._surfaces] = [binding for _, binding in self._mixed]
        for entry in list(self._entries.values()):
            if entry and entry.sides:
                self._sides_of(entry)
        self.faults = list(dict.fromkeys(self.faults))
        self._declare_outputs()

    def _refuse_cycles(self) -> None:
        sources = {
            name: {key: port.entry for key, port in entry.ports.items()}
            | {
                key + " " * at: part
                for key, side in zip(SIDE_KEYS, entry.sides, strict=False)
                for at, part in enumerate(_parts(side))
                if isinstance(part, str)
            }
            for name, entry in self._entries.items()
            if entry and (entry.ports or entry.sides)
        }
        if cycle := find_cycle(sources):
            self._report(cycle_message(cycle), "materials", cycle[0][0], cycle[0][1].strip())
            self._entries |= dict.fromkeys(sources)

    def _is_watched(self, name: str) -> bool:
        return self._watched is None or name.lower() in self._watched

    def _declare_outputs(self) -> None:
        known = self.declarations
        channels: list[Channel] = []
        watched: dict[str, Channel] = {}
        for name, material in self._nodes.items():
            channels += (own := list(output_channels(name, known.materials[material])))
            watched |= {channel.name: channel for channel in own if self._is_watched(name)}
        sizes = (
            sum(
                rows_for(output.type)
                for layer in recipe.layers
                for output in known.materials[layer.material].outputs.values()
            )
            for recipe in {binding.recipe for binding in self.bindings}
        )
        self.declarations = known._replace(
            user_channels=known.user_channels | watched,
            node_channels=tuple(channels),
            node_rows=max(sizes, default=0),
            most_sides=max(map(len, self.mixes.values()), default=0),
        )

    def title(self, number: int) -> str:
        """A binding's VSL materials, or the scene's name for its outermost mix."""
        if number not in self.mixes:
            return str(self.bindings[number].recipe)
        shares = self.bindings[self.mixes[number].start - 1]
        outermost, _ = shares.recipe.sides[0][0]
        return str(_layer_names(shares)[outermost])

    def located(self, fault: WiringError) -> UserError:
        binding = next(binding for binding in self.bindings if binding.recipe == fault.recipe)
        where = self._scene.locate(*binding.layer_paths[fault.layer], fault.parameter)
        return error(str(fault).format(*_layer_names(binding)), where)

    def located_warning(self, warning: ListWarning) -> Diagnostic | None:
        """At the first list for which it holds."""
        for number, binding in enumerate(self.bindings):
            if binding.recipe != warning.recipe:
                continue
            total = sum(
                np.frombuffer(binding.values[layer][key], np.float32) for layer, key in warning.shares
            )
            if not warning.shares or np.max(total) > 1 + 1e-6:
                names = [f"'{name}'" for name in _layer_names(binding)]
                where = self._scene.locate(*self._uses[number].path, warning.layer)
                note = warning.note.format(*names)
                return Diagnostic(warning.message.format(*names), where, (note,), "warning")
        return None

    def _report(self, message: str, *path: str | int, key: bool = False) -> None:
        self.faults.append(Diagnostic(message, self._scene.locate(*path, key=key)))

    def _listed(self, use: Use) -> list[_Entry]:
        parts = _parts(use.reference)
        if len(parts) > MOST_LAYERS:
            self._report(f"a list may hold {MOST_LAYERS} materials, not {len(parts)}", *use.path)
            parts = ()
        is_list = isinstance(use.reference, list | tuple)
        found = [self._look_up(part, (*use.path, i) if is_list else use.path) for i, part in enumerate(parts)]
        return [entry for entry in found if entry is not None]

    def _sides_of(self, entry: _Entry) -> list[list[_Entry]]:
        sides = zip(SIDE_KEYS, entry.sides, strict=False)
        return [self._listed(Use(Role.SURFACE, side, (*entry.path, key))) for key, side in sides]

    def _bind_sides(self, number: int, use: Use, entries: list[_Entry]) -> None:
        if use.role is not Role.SURFACE:
            self._report("only an object's material can be a mix", *use.path)
            return
        try:
            mixes, sides = flatten_mixes(entries, self._sides_of)
        except TooManySides:
            self._report(f"a mix may have {MOST_SIDES} sides in all, but this has more", *use.path)
            return
        # What is listed beside the mix may write the channels that its amount reads.
        is_wired = any(mix.ports or mix.layer.wires for mix in mixes)
        beside = [entry for entry in entries if is_wired and not entry.sides]
        shares = self._linked(use._replace(role=Role.SHARES), beside + mixes)
        turns = tuple(tuple((len(beside) + at, is_b) for at, is_b in way) for way, _ in sides)
        if shares.recipe.layers:
            self._mixed.append((use, shares._replace(recipe=shares.recipe._replace(sides=turns))))
            first = self._surfaces + len(self._mixed)
            self._mixed += [(use, self._linked(use, self._colored(side))) for _, side in sides]
            self.mixes[number] = range(first, first + len(sides))

    def _bind(self, number: int, use: Use) -> Binding:
        entries = self._listed(use)
        if any(entry.sides for entry in entries):
            self._bind_sides(number, use, entries)
            return self._linked(use, [])
        entries = self._colored(entries)
        stages = frozenset[Stage]().union(
            *(self.declarations.materials[entry.layer.material].stages for entry in entries)
        )
        binding = self._linked(use, entries)
        recipe = binding.recipe
        if stages and stages.isdisjoint(use.role.value):
            wanted = (
                "surface" if Stage.SURFACE_GEOMETRY in use.role.value else f"'{use.role.value[-1].value}'"
            )
            self._report(f"{recipe} has no {wanted} shader, so it would do nothing here", *use.path)
        return binding

    def _colored(self, entries: list[_Entry]) -> list[_Entry]:
        """Wires the `base_color` of a list's last surface to the pattern after it, which then runs first."""
        if len(entries) < 2:
            return entries
        color, has_pattern = "Surface:Color", False
        for at, entry in reversed(list(enumerate(entries))):
            material, wires = self.declarations.materials[entry.layer.material], dict(entry.layer.wires)
            has_pattern |= material.coloring is Coloring.PATTERN and color not in wires.values()
            if material.coloring is Coloring.SURFACE:
                keys = {
                    key: color
                    for key, each in material.parameters.items()
                    if each.is_base_color and has_pattern
                }
                wired = entry._replace(
                    layer=entry.layer._replace(wires=tuple((wires | keys).items())),
                    values={key: words for key, words in entry.values.items() if key not in keys},
                    ports={key: port for key, port in entry.ports.items() if key not in keys},
                )
                return [*entries[:at], wired, *entries[at + 1 :]]
        return entries

    def _linked(self, use: Use, listed: list[_Entry]) -> Binding:
        """Adds the nodes that the listed entries read, each once."""
        entries, layers = list(listed), list[Layer]()
        places: dict[str, int] = {}
        for at, entry in enumerate(entries):
            links = []
            for key, port in entry.ports.items():
                if port.entry not in places and (node := self._look_up(port.entry, (*entry.path, key))):
                    places[port.entry] = len(entries)
                    entries.append(node)
                if port.entry in places:
                    links.append(Link(key, places[port.entry], port.output))
            if len(places) > MOST_NODES:
                self._report(f"a material may read {MOST_NODES} nodes, but this reads more", *use.path)
                return self._linked(use, [])
            name, material = entry.name, entry.layer.material
            is_shown = use.role.is_on_a_surface and name and self.declarations.materials[material].outputs
            if is_shown:
                self._nodes[name] = material
            name = name if is_shown and self._is_watched(name) else ""
            layers.append(Layer(material, entry.layer.wires, tuple(links), at < len(listed), name))
        return Binding(
            Recipe(use.role, tuple(layers)),
            b"".join(entry.parameters for entry in entries),
            tuple(e.path for e in entries),
            tuple(e.values for e in entries),
        )

    def _look_up(self, part: str | dict[str, Any], path: KeyPath) -> _Entry | None:
        if isinstance(part, dict):
            return self._entry(part, path)
        if part not in self._entries:
            self._entries[part] = self._entry({"use": part}, path, part, also=self._scene.materials)
        return self._entries[part]

    def _entry(
        self, entry: dict[str, Any], path: KeyPath, own_name: str = "", also: Any = ()
    ) -> _Entry | None:
        name = entry.get("use")
        if not isinstance(name, str):
            self._report("expected 'use' with the name of one VSL material", *path, "use")
            return None
        material = self.declarations.materials.get(name)
        if material is None and name in self._scene.materials and path != ("materials", name):
            self._report(f"'use' takes a VSL material, but '{name}' is an entry of [materials]", *path, "use")
            return None
        if material is None:
            known = {*self.declarations.materials, *materials.stock_files(), *also} - {
                materials.DEFAULTS_NAME
            }
            self._report(f"there is no material '{name}'{suggestion(name, known)}", *path, "use")
            return None
        for key in entry:
            if material.is_mix and key in SIDE_KEYS:
                if not _is_reference(entry[key]):
                    self._report(f"'{key}': expected a material or a list of them", *path, key)
                    return None
            elif key != "use" and key not in material.parameters:
                hint = (
                    suggestion(key, material.parameters)
                    or f"; it has {', '.join(material.parameters) or 'none'}"
                )
                self._report(f"{name} has no parameter '{key}'{hint}", *path, key, key=True)
        return self._valued(name, material, entry, path, own_name)

    def _valued(
        self, name: str, material: MaterialInfo, entry: dict[str, Any], path: KeyPath, own_name: str
    ) -> _Entry:
        values, wires, ports = {}, [], {}
        if name not in self._defaults:
            self._defaults[name] = list(map(pack_default, material.parameters.values()))
        for (key, parameter), default in zip(material.parameters.items(), self._defaults[name], strict=True):
            value, packed = entry.get(key), None
            try:
                if value is None:
                    wires += [(key, parameter.wire)] if parameter.wire else []
                elif is_wire(parameter, value) and (port := port_in(value)):
                    ports[key] = fitted_port(port, parameter, self._scene.materials, self.declarations)
                elif is_wire(parameter, value):
                    wires.append((key, wired_channel(parameter, value, self.declarations)))
                elif parameter.type is Type.TEXTURE:
                    self.textures.append(TextureUse(value, (*path, key), parameter.is_data))
                    packed = struct.pack("i", len(self.textures))
                else:
                    packed = pack(parameter.type, value)
                    check_choice(parameter, value)
                if parameter.is_fixed and (key in ports or key in dict(wires)):
                    raise ValueError(
                        f"it cannot be wired, because '{INITIALIZATION}' reads it before any ray"
                    )
            except ValueError as fault:
                is_keyed = (*path, key) in self._scene.origin.keyed
                is_blended = is_keyed and parameter.type is Type.INT and isinstance(value, float)
                hint = '; keys of an int need whole values and interpolation = "step"' * is_blended
                if isinstance(value, str) and (named := self._material_of(value)) and named.outputs:
                    hint = f"; a wire names an output, as in '{value}.{next(iter(named.outputs))}'"
                self._report(f"'{key}': {fault}{hint}", *path, key)
            values[key] = packed or default
        return _Entry(
            Layer(name, tuple(wires)),
            b"".join(values.values()) + bytes(4 * material.variable_words),
            path,
            values,
            ports,
            own_name,
            tuple(map(entry.get, SIDE_KEYS)) if material.is_mix else (),
        )

    def _material_of(self, name: str) -> MaterialInfo | None:
        return material_of(name, self._scene.materials, self.declarations)
