"""Copy lists: the rows of a frame that the scheduler resets or copies, derived from the live channels."""

import struct
from collections.abc import Iterable

from pipeline.graph.program import Program
from pipeline.rendering.aovs import Outputs
from pipeline.scheduler.world import Mode
from vsl.channels import PROPERTIES, Channel
from vsl.lanes import ROW
from vsl.types import Stage, Type

Moves = list[tuple[int, int]]
_SET_ON_A_MISS = ("Hit", "Distance", "Illumination", "Alpha", "Outside", "MediaFilter", "MediaGlow")


def _copies(channel: Channel, source: int, target: int) -> Moves:
    return [(source + part, target + part) for part in range(0, ROW * channel.type.size, ROW)]


def _changed_by_scheduler(program: Program, mode: Mode) -> set[str]:
    """The properties that it may leave at other than their initial values. A bake changes the colour."""
    if any(recipe.sides for recipe in program.slots):
        return {channel.name for channel in PROPERTIES} | {"Surface:Gathers"}
    return {"Surface:Color", *["Surface:Opacity"] * mode.opacity, *{"Surface:Gathers"} & program.live}


def row_moves(
    program: Program, channels: dict[str, Channel], outputs: Outputs, mode: Mode
) -> dict[str, Moves]:
    """By the name of the World's field, but for `presets`. A listener looks at every channel."""
    rows, pending = program.layout.rows, program.layout.pending
    live = [channel for name, channel in channels.items() if name in program.live and name in rows]
    surface = [channel for channel in live if channel.sample == "Surface"]
    inherited = [channel for channel in live if channel.sample == "Ray" and channel.is_user]
    returned = [channel for channel in surface if f"Traced Ray:{channel.field}" in program.live]

    def fills(filled: Iterable[Channel], zero: bool = False) -> Moves:
        def bits(channel: Channel) -> int:
            start = 0 if zero else channel.initial or 0
            return (
                int(start)
                if channel.type in (Type.BOOL, Type.INT)
                else struct.unpack("i", struct.pack("f", start))[0]
            )

        return [(bits(c), target) for c in filled for _, target in _copies(c, 0, rows[c.name])]

    def traced(channel: Channel) -> int:
        return rows[f"Traced Ray:{channel.field}"]

    # In the other stages a ray has just been cast, or stopped, and has set them.
    seen_early = program.read_in(Stage.RAY_SETUP, Stage.SURFACE_FINISHING) | set(outputs.shader_channels)
    unset = [c for c in live if c.sample == "Traced Ray" and (mode.events or c.name in seen_early)]
    seen_on_a_miss = (
        program.read_in(Stage.BACKGROUND) | {c.name for c in returned} | set(outputs.shader_channels)
    )
    cleared = [
        c for c in surface if (mode.events or c.name in seen_on_a_miss) and c.field not in _SET_ON_A_MISS
    ]
    changed = {*program.writes, *(channel.name for channel in cleared), *_changed_by_scheduler(program, mode)}
    properties = [c for c in (*PROPERTIES, channels["Surface:Gathers"]) if c.name != "Surface:Illumination"]
    # The scene's medium is evaluated in a frame that is still new, and so finds the presets.
    if not (mode.events or mode.capture or any(recipe.sides for recipe in program.slots)):
        changed -= program.replaced
    reset = [channel for channel in properties if channel.name in changed]
    return {
        "camera_resets": fills(inherited),
        "resets": fills([*(channel for channel in surface if channel.is_user), *unset, *reset]),
        "presets": fills(channel for channel in properties if channel.initial and channel not in reset),
        "miss_resets": fills(cleared, zero=True),
        "returns": [move for c in returned for move in _copies(c, rows[c.name], traced(c))],
        "inheritance": [move for c in inherited for move in _copies(c, pending[c.field], rows[c.name])],
        "pending_resets": [move for c in inherited for move in _copies(c, rows[c.name], pending[c.field])],
        "pending_copies": [move for c in inherited for move in _copies(c, pending[c.field], traced(c))],
        "captures": outputs.captures,
        "first_ray_captures": outputs.first_ray_captures,
    }
