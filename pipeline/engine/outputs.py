"""Where the film finds each recorded channel."""

from typing import NamedTuple

from pipeline.engine.recording import DIAGNOSTICS, Recording
from pipeline.scheduler.film import Blend
from pipeline.scheduler.state import ROW, Thread
from pipeline.shading.declarations import Declarations
from pipeline.shading.layout import FrameLayout
from pipeline.shading.parameters import find_channel
from vsl.channels import Channel
from vsl.diagnostics import error

PICTURE = "Surface:Illumination"
# A thread's frames follow its record in memory.
ROOT_OFFSET = Thread.dtype.itemsize
# Later work overwrites these, so they are copied out when the ray is done.
_FLEETING = ("Traced Ray", "Diagnostic")


class Recorded(NamedTuple):
    """`source` is an offset from the thread's record."""

    channel: Channel
    source: int
    blend: Blend


def recordable_channels(declarations: Declarations) -> dict[str, Channel]:
    rows = FrameLayout.of(declarations.user_channels).rows
    stored = {name: channel for name, channel in declarations.channels.items() if name in rows}
    return stored | {channel.name: channel for channel in DIAGNOSTICS.values()}


class Outputs:
    """A channel is read straight from the root frame if it can be, and else from a captured copy."""

    def __init__(self, recording: Recording, declarations: Declarations) -> None:
        layout, recordable = FrameLayout.of(declarations.user_channels), recordable_channels(declarations)
        try:
            channels = dict.fromkeys(find_channel(name, recordable) for name in recording.channels)
        except ValueError as fault:
            raise error(str(fault)) from None
        is_elsewhere = recording.after is not None or bool(recording.path)
        self.needs_capture = is_elsewhere or any(channel.sample in _FLEETING for channel in channels)
        self.frame_size = layout.size
        self.captures: list[tuple[int, int]] = []
        self.first_ray_captures: list[tuple[int, int]] = []
        self.recorded: list[Recorded] = []
        fields = {channel: field for field, channel in DIAGNOSTICS.items()}
        for channel in channels:
            if channel in fields:
                blend = Blend.MOST if fields[channel] == "deepest" else Blend.SUM
                self.recorded.append(Recorded(channel, Thread.offsets[fields[channel]], blend))
                continue
            source = layout.rows[channel.name]
            if channel.sample == "Traced Ray" and recording.after is None:
                source = self._capture(self.first_ray_captures, channel, source)
            elif is_elsewhere:
                source = self._capture(self.captures, channel, source)
            is_blended = channel.is_color or channel.field == "Alpha"
            self.recorded.append(
                Recorded(channel, ROOT_OFFSET + source, Blend.MEAN if is_blended else Blend.FIRST)
            )

    def _capture(self, moves: list[tuple[int, int]], channel: Channel, source: int) -> int:
        copy, size = self.frame_size, ROW * channel.type.size
        moves += [(source + part, copy + part) for part in range(0, size, ROW)]
        self.frame_size += size
        return copy

    @property
    def shader_channels(self) -> tuple[str, ...]:
        return tuple(
            sorted(each.channel.name for each in self.recorded if each.channel.sample != "Diagnostic")
        )
