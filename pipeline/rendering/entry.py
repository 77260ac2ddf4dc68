"""The entry point: a render from start to finish."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from time import perf_counter
from typing import Any

import numpy as np
from msgspec.structs import asdict

from pipeline.geometry import Geometry
from pipeline.rendering.aovs import COVERAGE, PICTURE
from pipeline.rendering.compilation import CompiledScene, with_shader_errors
from pipeline.rendering.darkness import darkness_warnings
from pipeline.rendering.devices import renderer_for
from pipeline.rendering.kept_geometry import kept_geometry
from pipeline.rendering.recording import Recording, channels_in, path_named, stage_named
from pipeline.rendering.renderer import Renderer
from pipeline.rendering.result import Channels, Result
from pipeline.rendering.threads import usable_threads
from pipeline.rendering.tiles import Rendered
from pipeline.scene.loading import load
from pipeline.scene.origin import Origin
from pipeline.scene.salvage import InvalidScene, validated
from pipeline.scene.schema import KEYS, Scene
from pipeline.scene.snapshots import checked_objects
from vsl.channels import as_written
from vsl.diagnostics import Diagnostic, UserError
from vsl.lanes import compiling_on
from vsl.types import Stage

SceneSource = Scene | Mapping[str, Any] | str | os.PathLike[str]


def render_scene(
    source: SceneSource,
    settings: Mapping[str, Any] | None = None,
    *,
    channels: str | Iterable[str] = (),
    after: str | None = None,
    path: str | Iterable[str] = (),
    threads: int | None = None,
    device: str = "cpu",
    progress: Callable[[float], None] | None = None,
    geometry: Geometry | None = None,
    keeps_geometry: bool = False,
    write: Callable[[Result], None] = lambda result: None,
) -> Result:
    """Load, compile, build, bake, trace, post-process, write. See `render` for the options."""
    scene = scene_from(source, settings)
    scene.check_view()
    make_renderer = renderer_for(device)
    recording = Recording(
        channels_in(channels), None if after is None else stage_named(after), path_named(path)
    )
    started = perf_counter()
    poses = None
    if scene.render.shutter:
        from pipeline.rendering.motion_blur import Shutter
        from pipeline.rendering.poses import Poses

        poses = Poses(scene, usable_threads(threads))
        if poses.has_moving_objects and geometry is None:
            # Any other geometry would be built again at the first instant. Compiling reports a fault.
            with suppress(UserError):
                geometry, keeps_geometry = poses.geometry_of(scene), False
    with kept_geometry(scene, usable_threads(threads)) if keeps_geometry else nullcontext(geometry) as built:
        building = perf_counter() - started
        with compiling_on(usable_threads(threads)):
            compiled = CompiledScene(scene, recording, built)
            compiled.seconds["build"] += building
            compiled.build_geometry(threads)
            renderer = make_renderer(compiled, threads=threads)
        if poses:
            renderer.expose = Shutter(poses).expose
        started = perf_counter()
        renderer.bake()
        rendered = renderer.render_window(progress=progress)
        result = post_process(renderer, rendered, perf_counter() - started)
    write(result)
    return result


def render(
    scene: SceneSource,
    *,
    channels: Sequence[str] = (),
    after: str | None = None,
    path: str | Sequence[str] = (),
    threads: int | None = None,
    device: str = "cpu",
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> Result:
    """Renders a scene, its tables as a dict, or its file. `settings` are keys of [render], for this call.

    The result holds "Surface:Illumination" and the other `channels` asked for: as they stood `after` a
    shader such as "surface properties", on the ray that a `path` such as "reflection,refraction" leads to.
    `progress` is called with the fraction that is done. `device` is "cpu" or "cuda".
    """
    if threads is not None and threads < 1:
        raise ValueError(f"'threads' must be at least 1, not {threads}")
    return render_scene(
        scene,
        settings,
        channels=channels,
        after=after,
        path=path,
        threads=threads,
        device=device,
        progress=progress,
        keeps_geometry=True,
    )


def scene_from(source: SceneSource, settings: Mapping[str, Any] | None) -> Scene:
    """A Scene that comes with no `settings` is taken to be valid. Any other may have been assigned to."""
    if isinstance(source, Scene):
        if settings is None:
            return source
        scene, unchecked = copy.copy(source), list(KEYS)
        if (objects := checked_objects(source)) is not None:
            scene.objects = objects
            unchecked.remove("objects")
    else:
        try:
            scene = validated(source, Origin()) if isinstance(source, Mapping) else load(source)
        except InvalidScene as invalid:
            raise with_shader_errors(invalid) from None
        unchecked = ["render"]
    settings = dict(settings or {})
    given: Any = scene.render
    scene.render = (given if isinstance(given, dict) else asdict(given)) | settings  # type: ignore[assignment]
    scene.origin = scene.origin.without(("render", key) for key in settings)
    scene.check(unchecked)
    scene.add_fixtures()
    return scene


def view_channels(renderer: Renderer, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """The recorded channels that are the same in every pixel."""
    values = {
        each.name: renderer.world.fields["view"][each.field.lower()] for each in renderer.outputs.in_view
    }
    return {name: np.full((*shape, *value.shape), value) for name, value in values.items()}


def post_process(renderer: Renderer, rendered: Rendered, seconds: float) -> Result:
    """Runs the image passes and explains any NaN or infinity. `seconds` is the time that tracing took."""
    started, image, bad_pixel = perf_counter(), rendered.picture, None
    arrays = {name: array for name, array in rendered.channels.items() if not name.startswith("Image:")}
    if renderer.scene.post or renderer.outputs.finished:
        from pipeline.rendering.image_passes import run_passes

        image, finished, bad_pixel = run_passes(renderer, rendered)
        arrays |= finished
    arrays |= view_channels(renderer, image.shape[:2])
    times = renderer.seconds | {"render": seconds + perf_counter() - started}
    shading, findings = renderer.shading, renderer.program.findings
    warnings = [*renderer.geometry.warnings, *shading.warnings(findings)]
    # Whoever asks for channels may want no picture.
    if not renderer.outputs.asked:
        warnings += darkness_warnings(renderer.scene, shading, findings, image)
    if rendered.bad_sample or bad_pixel:
        from pipeline.rendering.nan_source import explain_faults

        warnings += explain_faults(renderer, rendered, bad_pixel)
    warnings += _print_notes(renderer)
    asked = {as_written(name): channel for name, channel in renderer.outputs.asked.items()}
    described = {name: channel._replace(name=name) for name, channel in asked.items()}
    channels = Channels(
        {PICTURE: rendered.picture} | {name: arrays[each.name] for name, each in asked.items()}
    )
    alpha = arrays[COVERAGE].clip(0, 1) if renderer.scene.render.transparent else None
    return Result(
        image,
        channels,
        rendered.rays,
        times,
        warnings,
        described,
        renderer.scene.encoding(),
        alpha,
        renderer.mattes.manifests,
    )


def _print_notes(renderer: Renderer) -> list[Diagnostic]:
    """One note that print() shows nothing here, however many calls there are."""
    prints = renderer.program.prints
    for stage, span in prints.items():
        if stage is not Stage.IMAGE_PROCESSING:
            message = "print() shows nothing in a render; 'channelray trace SCENE --pixel X,Y' shows it"
            return [Diagnostic(message, span, severity="note")]
    message = "print() shows nothing in an image pass; write an Image channel, and 'channelray dump' it"
    return [Diagnostic(message, span, severity="note") for span in prints.values()]
