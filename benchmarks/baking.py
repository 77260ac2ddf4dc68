"""Baked lookups against path tracing at 1280x720: `python -m benchmarks.baking [NAME...]`.

Each case is one scene, lit in two ways. The error is the RMS difference from a long path-traced render, over
the mean of that, in a few small windows. Path tracing's samples are doubled until it is as good there; past
64, its error is taken to fall with their root.
Times are processor seconds on one thread for the whole picture, bake included. Where only a ball looks light
up, the rest of the picture is the same in both, and is left out of the error and the times; the bake is not.
"""

import argparse
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.timing import Table, machine
from pipeline.rendering.bake.region import pinhole_directions
from pipeline.rendering.film import Window
from pipeline.rendering.renderer import Renderer
from pipeline.scene.origin import Origin
from pipeline.scene.salvage import validated

SIZE, SAMPLES, REFERENCE_SAMPLES, TIMED_SAMPLES = (1280, 720), 4, 1024, 4
MOST_SAMPLES, SIDE = 64, 16
# 24 squares, over the middle of the picture.
WINDOWS = [Window(x, y, x + SIDE, y + SIDE) for x in range(288, 1000, 136) for y in range(96, 640, 160)]
VSL = """material Bounced {
    param color color = 0.8
    surface properties { Surface:Color = color }
    surface finishing { Surface:Illumination += color * irradiance(Surface:Position, Surface:Normal) }
}"""
SPOT = {"type": "spot", "position": [0, 1.9, 0.4], "direction": [0, -1, -0.1], "angle": 80, "blend": 0.7}
TRACED = {"use": "TracedReflections"}
Tables = dict[str, Any]


def rectangle(corner: list[float], u: list[float], v: list[float], material: str) -> Tables:
    return {"shape": "rectangle", "corner": corner, "u": u, "v": v, "material": material}


def room(walls: str, mirror: Tables | None = None, has_emitter: bool = False) -> Tables:
    """A closed room with a block and a ball. A `mirror` covers the far wall, and the camera looks into it."""
    objects = [
        {"shape": "box", "min": [-2, 0, -1.5], "max": [2, 2, 2.5], "material": "white"},
        rectangle([-1.99, 0, 2.5], [0, 0, -4], [0, 2, 0], "red"),
        {"shape": "box", "min": [-0.9, 0, -0.6], "max": [-0.3, 1.1, 0], "material": "blue"},
        {"shape": "sphere", "center": [0.5, 0.4, 0.1], "radius": 0.4, "material": "white"},
    ]
    colors = {"white": 0.7, "red": [0.7, 0.1, 0.06], "blue": [0.1, 0.3, 0.7]}
    materials = {name: {"use": walls, "color": color} for name, color in colors.items()}
    camera = {"position": [0, 1, 2.4], "look_at": [0, 0.7, 0], "fov": 50}
    if mirror:
        objects.append(rectangle([-1.9, 0.05, -1.45], [3.8, 0, 0], [0, 1.9, 0], "mirror"))
        materials["mirror"], camera["position"], camera["look_at"] = mirror, [0.4, 1.3, -0.4], [0.2, 1, -1.45]
    if has_emitter:
        objects.append(rectangle([-0.2, 1.9999, 0.2], [0.4, 0, 0], [0, 0, 0.4], "lamp"))
        materials["lamp"] = {"use": "Emitter", "color": 30}
    lights = [] if has_emitter else [SPOT | {"color": 1.6}]
    return {
        "objects": objects,
        "materials": materials,
        "camera": camera,
        "lights": lights,
    }


def mirror_ball(mirror: Tables) -> Tables:
    """The same room, path traced, with a large ball in the middle of the view."""
    tables = room("PathDiffuse")
    tables["objects"][-1] = {
        "shape": "sphere",
        "center": [0.2, 0.8, 0.9],
        "radius": 0.6,
        "material": "mirror",
    }
    tables["materials"]["mirror"], tables["bake"] = mirror, {"probes": [[0.2, 0.8, 0.9]]}
    return tables


def rough_ball(material: Tables) -> Tables:
    ball = {"shape": "sphere", "center": [0, 0.6, 0], "radius": 0.6, "material": "ball"}
    return {
        "objects": [{"shape": "plane", "material": "Checker"}, ball],
        "materials": {"ball": material},
        "camera": {"position": [0, 2, 7.5], "look_at": [0, 0.55, 0], "fov": 8},
        "environment": {"material": "Sky"},
        "render": {"ambient": 1},
    }


def strips_of_ball(tables: Tables) -> list[Window]:
    """The rows of squares whose centres are on the last object."""
    scene = validated(tables, Origin())
    ball, across, down = tables["objects"][-1], SIZE[0] // SIDE, SIZE[1] // SIDE
    offset = np.subtract(ball["center"], scene.camera.position)
    along = pinhole_directions(scene.camera, SIZE, across, down) @ offset
    rows = map(np.flatnonzero, (offset @ offset - along**2 < ball["radius"] ** 2).reshape(down, across))
    return [
        Window(SIDE * int(row[0]), SIDE * y, SIDE * (int(row[-1]) + 1), SIDE * (y + 1))
        for y, row in enumerate(rows)
        if len(row)
    ]


class Case(NamedTuple):
    """The `timed` windows are rendered against the clock, and the error is that of the `compared` ones."""

    baked: Tables
    traced: Tables
    timed: Sequence[Window] = (Window(0, 0, *SIZE),)
    compared: Sequence[Window] = WINDOWS


def ball_case(lookup: Tables) -> Case:
    strips = strips_of_ball(traced := mirror_ball(TRACED))
    squares = [
        Window(x, top, x + SIDE, bottom)
        for left, top, right, bottom in strips
        for x in range(left, right, SIDE)
    ]
    return Case(mirror_ball(TRACED | lookup), traced, strips, squares[:: len(squares) // (2 * len(WINDOWS))])


ROUGH_METAL = {"use": "RoughMetal", "color": 1, "roughness": 0.5}
CASES = {
    "irradiance": Case(room("Bounced"), room("PathDiffuse")),
    "irradiance, lit by an emitter": Case(room("Bounced", None, True), room("PathDiffuse", None, True)),
    "surface cache": Case(room("PathDiffuse", TRACED | {"HitLighting": 1}), room("PathDiffuse", TRACED)),
    "screen colour": ball_case({"HitLighting": 2}),
    "reflection probe": ball_case({"MaxDistance": 0.2, "UseProbe": True}),
    "rough reflection": Case(rough_ball(TRACED | {"Roughness": 0.5}), rough_ball(ROUGH_METAL)),
}


def renderer_of(tables: Tables, **settings: Any) -> Renderer:
    render = tables.get("render", {}) | {"size": SIZE} | settings
    return Renderer(validated(tables | {"vsl": VSL, "render": render}, Origin()), threads=1)


def seconds_of(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def windows_of(renderer: Renderer, windows: Sequence[Window]) -> list[np.ndarray]:
    return [renderer.render_window(window).picture for window in windows]


def measure(case: Case) -> list[str]:
    reference = np.array(
        windows_of(renderer_of(case.traced, samples=REFERENCE_SAMPLES, seed=1), case.compared)
    )

    def error_of(renderer: Renderer) -> float:
        return float(
            np.sqrt(np.mean((windows_of(renderer, case.compared) - reference) ** 2)) / reference.mean()
        )

    def time_of(renderer: Renderer) -> float:
        return seconds_of(lambda: windows_of(renderer, case.timed))

    # A small picture first, so that nothing is compiled while the clock runs.
    renderer_of(case.baked, size=(8, 8), samples=SAMPLES).render_window()
    baked = renderer_of(case.baked, samples=SAMPLES)
    bake, picture, error = seconds_of(baked.bake), time_of(baked), error_of(baked)
    errors = [error_of(renderer_of(case.traced, samples=1))]
    while errors[-1] > error and 2 ** len(errors) <= MOST_SAMPLES:
        errors.append(error_of(renderer_of(case.traced, samples=2 ** len(errors))))
    samples = 2 ** np.interp(-math.log(error), -np.log(errors), range(len(errors)))
    samples *= max(errors[-1] / error, 1) ** 2
    traced = time_of(renderer_of(case.traced, samples=TIMED_SAMPLES)) * samples / TIMED_SAMPLES
    times = (f"{seconds:.2f} s" for seconds in (bake, picture, traced))
    return [
        f"{error:.1%}",
        *times,
        f"{samples:.0f}",
        f"{traced / (bake + picture):.1f}",
        f"{traced / picture:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {'; '.join(CASES)}; default: all")
    names = parser.parse_args().names or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"there is no case '{min(unknown)}'")
    print(machine())
    columns = (
        "error",
        "bake",
        "picture",
        "path tracing",
        "its samples",
        "times sooner",
        "with the tables kept",
    )
    table = Table("Baking against path tracing", "lookup".ljust(29), *columns)
    for name in names:
        table.row(name, *measure(CASES[name]))


if __name__ == "__main__":
    main()
