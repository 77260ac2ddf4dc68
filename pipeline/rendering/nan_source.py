"""NaN tracking: finds the shader line that first made a NaN or an infinity which reached the picture.

Each component that is not finite carries its origin from statement to statement, and from ray to ray. An
infinity that means "no hit" is benign: the fault lies with the line that turns it into light or a NaN.
"""

import itertools
import math
import shlex
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.graph.program import ComputedValue
from pipeline.rendering.aovs import PICTURE
from pipeline.rendering.motion_blur import scene_of_sample
from pipeline.rendering.renderer import Renderer
from pipeline.rendering.replay import Replay
from pipeline.rendering.tiles import BadSample, Rendered
from pipeline.scene.overrides import SOURCE_NAME
from pipeline.scene.schema import Scene
from pipeline.scheduler.accumulation import Blend
from pipeline.scheduler.debug_events import Event
from vsl.channels import RayKind
from vsl.diagnostics import Diagnostic, Span
from vsl.types import Stage

if TYPE_CHECKING:
    from pipeline.rendering.image_passes import BadPixel


class NanSource(NamedTuple):
    """`span` is None for a benign infinity. `cause` is the infinity that a NaN was made from."""

    order: int
    is_nan: bool
    span: Span | None
    cause: "NanSource | None" = None


# By component.
Origins = dict[int, NanSource]
_BENIGN = NanSource(-1, False, None)


def _parts(value: Any) -> tuple[float, ...]:
    return value if isinstance(value, tuple) else (value,)


class NanFinder:
    def __init__(self, replay: Replay, averaged: Sequence[str] = ()) -> None:
        """If the camera ray's light is finite, the fault is looked for in the `averaged` channels."""
        self._averaged, self.spoiled = [name for name in averaged if name in replay.rows], "the picture"
        self._replay, self._clock = replay, itertools.count()
        self._channels: dict[int, dict[str, Origins]] = defaultdict(dict)
        self._locals: list[dict[Hashable, Origins]] = []
        self._seen_non_finite = False
        self._source: NanSource | None = None

    def on_event(self, event: Event) -> None:
        replay = self._replay
        if event is Event.SHADER_BEGINS:
            self._locals.append({})
        elif event is Event.COMPUTED:
            self._computed(*replay.site)
        elif event is Event.SHADER_ENDS:
            self._locals.pop()
            if self._seen_non_finite and replay.stage is Stage.IMAGE_PROCESSING:
                self._find_source_of("Image:Illumination")
            elif self._seen_non_finite and replay.stage is Stage.BACKGROUND and self._locals:
                self._locals[-1]["environment"] = self._of_channel(PICTURE)
        elif event is Event.RAY_BEGINS and replay.level:
            self._channels.pop(replay.level, None)
        elif event is Event.RAY_ENDS and self._seen_non_finite:
            self._propagate_to_parent()

    def warning(self, place: str, *notes: str) -> Diagnostic:
        found = self._source
        if found is None:
            what = "the light" if self.spoiled == "the picture" else self.spoiled
            message = f"{what} {place} is not finite, though no shader line makes it so"
            advice = "look for a normal or a direction of length 0, or for huge values in the scene"
            return Diagnostic(message, None, (advice, *notes), "warning")
        if found.cause:
            source = found.cause.span
            given = f"made at {source}" if source else "that stands for no hit, or for no limit"
            notes = (f"it does so from an infinity {given}", *notes)
        made = "a NaN" if found.is_nan else "an infinity"
        return Diagnostic(
            f"this line makes {made}, which reaches {self.spoiled} {place}", found.span, notes, "warning"
        )

    def _find_source_of(self, channel: str) -> None:
        located = [origin for origin in self._of_channel(channel).values() if origin.span]
        self._source = min(located, key=_order, default=None)

    def _propagate_to_parent(self) -> None:
        replay = self._replay
        if replay.level == 0:
            bad = (
                name
                for name in (PICTURE, *self._averaged)
                if not all(map(math.isfinite, _parts(replay[name])))
            )
            spoiled = next(bad, PICTURE)
            self._find_source_of(spoiled)
            self.spoiled = self.spoiled if spoiled == PICTURE else spoiled
        elif replay["Ray:Kind"] == RayKind.SHADOW:
            self._channels[replay.level - 1]["Light:Illumination"] = self._of_channel("Light:Illumination")
        else:
            above = self._channels[replay.level - 1]
            known = {name.partition(":")[2] for name in (*self._channels[replay.level], *above, PICTURE)}
            for field in known:
                if f"Surface:{field}" in replay.rows:
                    above[f"Traced Ray:{field}"] = self._of_channel(f"Surface:{field}")

    def _of_channel(self, name: str) -> Origins:
        replay = self._replay
        known = self._channels[replay.level].get(name, {})
        if name not in replay.rows:
            return known or ({0: _BENIGN} if name == "Image:Distance" else {})
        found = {}
        for part, value in enumerate(_parts(replay[name])):
            if not math.isfinite(value):
                is_distance = name.endswith("Distance") and math.isinf(value)
                if origin := known.get(part) or (
                    _BENIGN if is_distance else self._through_the_scheduler(name)
                ):
                    found[part] = origin
        return found

    def _through_the_scheduler(self, name: str) -> NanSource | None:
        """No shader of this ray wrote the fault there, so the scheduler derived it from another channel."""
        channels, asked = self._replay.channels, self._replay.channels[name]
        for level in range(self._replay.level, -1, -1):
            candidates = [
                origin
                for other, origins in self._channels[level].items()
                if (channels[other].field == asked.field if asked.is_user else not channels[other].is_user)
                for origin in origins.values()
                if origin.span
            ]
            if candidates:
                return max(candidates, key=lambda origin: (origin.is_nan, origin.order))
        return None

    def _operand_origins(self, assignment: ComputedValue) -> Iterator[NanSource]:
        for place, picked in assignment.operands:
            is_channel = isinstance(place, str) and place in self._replay.channels
            origins = self._of_channel(str(place)) if is_channel else self._locals[-1].get(place, {})
            yield from (origin for part, origin in origins.items() if picked is None or part in picked)
        if assignment.means_infinity:
            yield _BENIGN

    def _computed(self, span: Span, assignment: ComputedValue) -> None:
        values = _parts(*self._replay.shown([assignment.type]))
        bad = {part: math.isnan(value) for part, value in enumerate(values) if not math.isfinite(value)}
        if not (bad or self._seen_non_finite):
            return
        self._seen_non_finite = True
        channel = self._replay.channels.get(assignment.place)  # type: ignore[call-overload]
        operands = sorted(self._operand_origins(assignment), key=_order) if bad else []
        here = NanSource(next(self._clock), False, span)
        is_light = channel is not None and channel.is_color
        found = {part: _origin(here, is_nan, operands, is_light) for part, is_nan in bad.items()}
        places: dict[Any, Origins] = self._channels[self._replay.level] if channel else self._locals[-1]
        if assignment.part is not None:
            kept = {
                part: o for part, o in places.get(assignment.place, {}).items() if part not in assignment.part
            }
            # A computed index may have put a bad value anywhere.
            anywhere = dict.fromkeys(range(assignment.size), min(found.values(), key=_order)) if found else {}
            moved = {to: found[at] for at, to in enumerate(assignment.part) if at in found}
            found = kept | (moved if assignment.part else anywhere)
        # One expression may call a function twice, and the later call must not clear the earlier's fault.
        if found or not assignment.is_return:
            places[assignment.place] = found
        for call in assignment.calls:
            self._locals[-1].pop(call, None)


def _order(origin: NanSource) -> int:
    return origin.order


def _origin(here: NanSource, is_nan: bool, operands: list[NanSource], is_light: bool) -> NanSource:
    inherited = next((origin for origin in operands if origin.span and origin.is_nan == is_nan), None)
    if inherited:
        return inherited
    infinities = [origin for origin in operands if not origin.is_nan]
    if infinities and not (is_nan or is_light):
        return _BENIGN
    cause = next((origin for origin in infinities if origin.span), infinities[0] if infinities else None)
    return here._replace(is_nan=is_nan, cause=cause)


def explain_faults(renderer: Renderer, rendered: Rendered, bad_pixel: "BadPixel | None") -> list[Diagnostic]:
    """Replays the first bad sample, and the first pixel that an image pass made NaN or infinite."""
    warnings = []
    if bad := rendered.bad_sample:
        replay, finder = _replay_with_finder(renderer, scene_of_sample(renderer.scene, bad.sample))
        replay.follow(bad.x, bad.y, bad.sample)
        count = f"{bad.total:,} samples are" if bad.total > 1 else "1 sample is"
        notes = (
            f"{count} not finite, and left out of {finder.spoiled}",
            f"see it with: {_replay_command(renderer.scene, bad)}",
        )
        warnings.append(finder.warning(f"at pixel {bad.x},{bad.y}", *notes))
    if bad_pixel:
        from pipeline.rendering.image_passes import run_passes

        replay, finder = _replay_with_finder(renderer, renderer.scene)
        replay.during(lambda: run_passes(replay.renderer, rendered, bad_pixel))
        note = f"pass {bad_pixel.entry + 1} of [[post]] skips such pixels; there are {bad_pixel.total:,}"
        warnings.append(finder.warning(f"at pixel {bad_pixel.x},{bad_pixel.y}", note))
    return warnings


def _replay_with_finder(renderer: Renderer, scene: Scene) -> tuple[Replay, NanFinder]:
    def on_event(event: Event) -> None:
        finder.on_event(event)

    replay = Replay(scene, renderer.geometry if scene is renderer.scene else None, on_event)
    averaged = (each.channel.name for each in renderer.outputs.recorded if each.blend is Blend.MEAN)
    finder = NanFinder(replay, [name.replace("Image:", "Surface:") for name in averaged])
    return replay, finder


def _replay_command(scene: Scene, bad: BadSample) -> str:
    """The command that traces a sample, with whatever changed the scene after it was read."""
    if scene.origin.is_made_up:
        return "channelray trace SCENE --pixel X,Y, on a scene of your own that uses this material"
    if scene.origin.file is None:
        return f"pipeline.debug.trace_pixel(scene, {bad.x}, {bad.y}, {bad.sample})"
    words = ["channelray", "trace", scene.origin.file, "--pixel", f"{bad.x},{bad.y}"]
    words += ["--sample", str(bad.sample)] if bad.sample else []
    changes = scene.origin.overridden
    for path, span in changes.items():
        # A setting is also listed for each table that had to be made for it.
        if span is not None and any(len(other) > len(path) and changes[other] is span for other in changes):
            continue
        if path == ("render", "size"):
            words += ["--size", "{}x{}".format(*scene.render.size)]
        elif path in (("render", "samples"), ("render", "depth"), ("render", "threshold")):
            words += [f"--{path[1]}", str(getattr(scene.render, str(path[1])))]
        elif span is not None and span.source.path == SOURCE_NAME:
            words += ["--set", span.source.text]
        elif (value := getattr(scene.render, str(path[1]))) is not None:
            from json import dumps

            words += ["--set", f"render.{path[1]}={dumps(value)}"]
    return shlex.join(words)
