"""Times the studio, from a change to the first new picture, and the node editor in Chromium.

    python -m benchmarks.studio [FOLDER/balls.nff --povray PATH] [--wires]

The spheres and polygons of the NFF scene are written as TOML, with its material in a file that can be edited.
POV-Ray reads SCENE.pov or SCENE.pov.gz from the same folder. Times are medians, and no edit is made twice.
"""

import argparse
import itertools
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import tomlkit

import materials
from benchmarks.spd import Bench
from benchmarks.studio_client import Client, connected, running_studio
from benchmarks.studio_nodes import measure_editor
from benchmarks.timing import Table, machine
from pipeline.rendering.renderer import Renderer
from pipeline.scene.loading import load
from pipeline.shapes.bulk import Bulk

SIZE = 512
_EDITED_LINE = "Surface:Color = color * diffuse"


def as_toml(nff: Path) -> str:
    scene = load(nff, [f"render.size=[{SIZE},{SIZE}]"])
    (bulk,) = scene.objects
    assert isinstance(bulk, Bulk) and not len(bulk.cones), "only spheres and polygons are converted"
    spheres = [
        {"shape": "sphere", "center": row[:3], "radius": row[3], "material": bulk.materials[number]}
        for row, number in zip(bulk.spheres.tolist(), bulk.sphere_materials, strict=True)
    ]
    corners = np.split(bulk.points, np.cumsum(bulk.counts))[:-1]
    polygons = [
        {"shape": "polygon", "points": points.tolist(), "material": bulk.materials[number]}
        for points, number in zip(corners, bulk.polygon_materials, strict=True)
    ]

    def table(value: object) -> dict[str, object]:
        return {key: part for key, part in msgspec.to_builtins(value).items() if part is not None}

    return tomlkit.dumps(
        {
            "include": ["fill.vsl"],
            **{key: table(getattr(scene, key)) for key in ("render", "camera", "environment")},
            "materials": {name: table(entry) | {"use": "Fill"} for name, entry in scene.materials.items()},
            "lights": list(map(table, scene.lights)),
            "objects": spheres + polygons,
        }
    )


def until_pictures(client: Client, change: Callable[[], object]) -> tuple[float, float]:
    """Seconds to the first new picture, and to the first at full size."""
    before = client.finished()
    time.sleep(0.05)
    started = time.perf_counter()
    change()
    client.wait("frame", lambda frame: frame["version"] > before["version"])
    first = time.perf_counter() - started
    client.wait("frame", lambda frame: frame["samples"])
    return first, time.perf_counter() - started


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def measure(nff: Path, povray: str, repeats: int, scratch: Path) -> None:
    cache = Path(os.environ["CHANNELRAY_CACHE"])
    scene, shader = scratch / "scene.toml", scratch / "fill.vsl"
    source = (materials.FOLDER / "nff.vsl").read_text().replace("material NFF", "material Fill")
    assert _EDITED_LINE in source
    scene.write_text(as_toml(nff))
    shader.write_text(source)
    renderer, bench = Renderer(load(scene)), Bench([nff], "", povray, repeats, scratch)
    fill, (x, y, z) = next(reversed(renderer.scene.materials)), renderer.scene.camera.position
    shares = (1 - step / 1000 for step in itertools.count(1))

    with running_studio(scene) as address, connected(address) as client:

        def edit(path: list[str], value: Callable[[float], object], dragging: bool = False) -> None:
            client.send("edit", values=[[path, value(next(shares))]], dragging=dragging)

        def edit_shader() -> None:
            shader.write_text(source.replace(_EDITED_LINE, f"{_EDITED_LINE} * {next(shares)}"))

        def frame() -> float:
            # A renderer that is used again would build light buffers, and compile into the studio's cache.
            return seconds_of(Renderer(renderer.scene, geometry=renderer.geometry).render_window)

        diffuse = partial(edit, ["materials", fill, "diffuse"], float)
        cases: list[tuple[str, Callable[[], None], str, Callable[[], float]]] = [
            ("parameter, typed", diffuse, "one frame", frame),
            ("parameter, dragged", partial(diffuse, dragging=True), "one frame", frame),
            (
                "camera, typed",
                partial(edit, ["camera", "position"], lambda s: [x * s, y, z]),
                "one frame",
                frame,
            ),
            ("shader file", edit_shader, "POV-Ray's run", lambda: bench.povray(nff, SIZE).seconds),
        ]
        columns = "first picture", "at full size", "compared with", "which takes", "ratio", "compiled"
        table = Table(
            f"From a change to its picture, {nff.stem} at {SIZE}x{SIZE}", "change            ", *columns
        )
        client.finished()
        for name, change, peer, peer_seconds in cases:
            entries = set(cache.iterdir())
            rounds = [(*until_pictures(client, change), peer_seconds()) for _ in range(repeats)]
            first, full, theirs = map(statistics.median, zip(*rounds, strict=True))
            compiled = "yes" if set(cache.iterdir()) - entries else "nothing"
            times = [f"{1000 * seconds:.0f} ms" for seconds in (first, full, theirs)]
            table.row(name, *times[:2], peer, times[2], f"{first / theirs:.2f}", compiled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", type=Path, nargs="?", help="without it, only the node editor is timed")
    parser.add_argument("--povray", metavar="PATH", default="povray")
    parser.add_argument("--repeats", type=int, default=9, metavar="N")
    parser.add_argument("--wires", action="store_true", help="of the editor, time only new wires in the page")
    arguments = parser.parse_args()
    povray, repeats = shutil.which(arguments.povray) or "", max(arguments.repeats, 1)
    if arguments.scene and not povray:
        parser.error(f"'{arguments.povray}' is not a program")
    print(f"{machine()}. Median of {repeats}.")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["CHANNELRAY_CACHE"] = str(scratch / "cache")
        os.environ["XDG_STATE_HOME"] = str(scratch / "state")
        if arguments.scene:
            measure(arguments.scene.absolute(), os.path.abspath(povray), repeats, scratch)
        measure_editor(repeats, scratch, arguments.wires)


if __name__ == "__main__":
    main()
