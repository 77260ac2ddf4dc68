"""Compares channelray with Mitsuba 3: the Cornell box's light, and render times at equal samples and depth.

    python -m benchmarks.mitsuba_peer --python PATH [--mesh FILE --sky FILE [--flat]]

PATH is a Python that has Mitsuba. Each of its CPU variants that works is tried, and the fastest counts; the
LLVM one may need DRJIT_LIBLLVM_PATH. Times are the best of several runs, and leave out loading and compiling.
"""

import argparse
import json
import math
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.big_mesh import usable_variants
from benchmarks.timing import Table, best_of, machine, render_stats, run
from pipeline import AreaLight, Box, Mesh, Rectangle, Scene, Sphere, load
from pipeline.geometry import build
from pipeline.io.images import read_image

CORNELL = Path(__file__).parents[1] / "examples" / "cornell.toml"
WORKER = Path(__file__).with_name("mitsuba_worker.py")
REGIONS = 4

GLASS = """
objects = [{{ shape = "mesh", file = {mesh}, smooth = {smooth}, material = ["Glass", "OneBranch"] }}]
render = {{ depth = 16, threshold = 0 }}
camera = {{ position = {position}, look_at = {center}, fov = 30 }}
environment = {{ image = {sky} }}
"""


class Bench(NamedTuple):
    python: str
    size: int
    samples: int
    scratch: Path

    def ours(self, path: Path) -> float:
        options = [
            "--size",
            f"{self.size}x{self.size}",
            "--samples",
            self.samples,
            "--set",
            "render.filter=box",
            "-o",
            "ours.exr",
        ]
        return render_stats([path, *options], self.scratch)["seconds"]["render"]

    def mitsuba(self, path: Path, variant: str) -> float:
        (self.scratch / "peer.json").write_text(json.dumps(translated(load(path), self.size, self.samples)))
        return float(
            run([self.python, WORKER, variant, "peer.json", "peer.exr"], self.scratch).output.split()[-1]
        )


def _matrix(*columns: Any) -> list[list[float]]:
    return np.vstack([np.column_stack(columns), [0, 0, 0, 1]]).tolist()


def _rgb(color: Any) -> dict[str, Any]:
    return {"type": "rgb", "value": list(color)}


def _shape(shape: Any) -> dict[str, Any]:
    if isinstance(shape, Mesh):
        kind = Path(str(shape.file)).suffix[1:].lower()
        return {"type": kind, "filename": shape.file, "face_normals": not shape.smooth}
    if isinstance(shape, Sphere):
        return {"type": "sphere", "center": list(shape.center), "radius": shape.radius}
    if isinstance(shape, Rectangle | AreaLight):
        u, v = np.array(shape.u) / 2, np.array(shape.v) / 2
        return {"type": "rectangle", "to_world": _matrix(u, v, np.cross(u, v), shape.corner + u + v)}
    assert isinstance(shape, Box)
    cosine, sine = (wave(math.radians(shape.rotate[1])) for wave in (math.cos, math.sin))
    turn = np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])
    half = np.subtract(shape.max, shape.min) / 2
    return {"type": "cube", "to_world": _matrix(turn * half, turn @ (shape.min + half) + shape.translate)}


def _material(entry: dict[str, Any]) -> dict[str, Any]:
    if entry["use"] == "Emitter":
        return {"emitter": {"type": "area", "radiance": _rgb(entry["color"])}}
    if entry["use"] == "RoughMetal":
        return {"bsdf": {"type": "roughconductor", "distribution": "ggx", "alpha": entry["roughness"] ** 2}}
    return {"bsdf": {"type": "diffuse", "reflectance": _rgb(entry["color"])}}


def translated(scene: Scene, size: int, samples: int) -> dict[str, Any]:
    """Mitsuba's description of a scene of simple shapes and stock materials."""
    forward, right, up = scene.camera.basis()
    # Mitsuba counts a shadow ray as one more step of the path. It keeps its Russian roulette.
    depth = scene.render.deepest + any(isinstance(shape.material, str) for shape in scene.objects)
    peer: dict[str, Any] = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": depth},
        "sensor": {
            "type": "perspective",
            "fov": scene.camera.fov,
            "to_world": _matrix(np.negative(right), up, forward, scene.camera.position),
            "sampler": {"type": "independent", "sample_count": samples},
            "film": {"type": "hdrfilm", "width": size, "height": size, "rfilter": {"type": "box"}},
        },
    }
    for index, shape in enumerate(scene.objects):
        surface = {"bsdf": {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0}}
        if isinstance(shape.material, str):
            surface = _material(scene.materials[shape.material])
        peer[f"object{index}"] = _shape(shape) | surface
    for index, light in enumerate(scene.lights):
        # Our bounces pass the light by and meet the white ceiling, so its own light is white too.
        emitter = {"type": "area", "radiance": _rgb(light.color)}
        peer[f"light{index}"] = _shape(light) | {"emitter": emitter, "bsdf": peer["object1"]["bsdf"]}
    if scene.environment.image:
        # Its maps have -Z at the left edge, and ours -X.
        turn = _matrix([0, 0, -1], [0, 1, 0], [1, 0, 0], [0, 0, 0])
        peer["sky"] = {"type": "envmap", "filename": scene.environment.image, "to_world": turn}
    return peer


def glass_scene(mesh: Path, sky: Path, folder: Path, is_flat: bool) -> Path:
    """Mitsuba smooths every edge or none, so we do the same."""
    low, high = np.asarray(build([Mesh(file=str(mesh))], 1).bounds, float)
    center, extent = (low + high) / 2, high - low
    # From the side on which the mesh is widest, and a little above.
    away = np.array([1, 0.3, 0.3] if extent[0] < extent[2] else [0.3, 0.3, 1]) * 1.5 * extent.max()
    values = {
        "mesh": str(mesh),
        "smooth": not is_flat,
        "sky": str(sky),
        "position": list(center + away),
        "center": list(center),
    }
    path = folder / "glass.toml"
    path.write_text(GLASS.format(**{key: json.dumps(value) for key, value in values.items()}), "utf-8")
    return path


def region_means(path: Path, brightest: float) -> np.ndarray:
    image = np.minimum(read_image(path)[..., :3], brightest)
    side = len(image) // REGIONS
    return image.reshape(REGIONS, side, REGIONS, side, 3).mean(axis=(1, 3), dtype=float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--python", required=True, type=Path, metavar="PATH")
    parser.add_argument("--mesh", type=Path, metavar="FILE", help="a closed OBJ or PLY mesh")
    parser.add_argument("--sky", type=Path, metavar="FILE", help="an equirectangular HDR or EXR image")
    parser.add_argument("--flat", action="store_true", help="flat faces, for a mesh with sharp edges")
    parser.add_argument("--size", type=int, default=512, metavar="N")
    parser.add_argument("--samples", type=int, default=32, metavar="N")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    arguments = parser.parse_args()
    if arguments.size % REGIONS or bool(arguments.mesh) != bool(arguments.sky):
        parser.error(f"--size must be a multiple of {REGIONS}, and --mesh and --sky go together")

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(str(arguments.python.absolute()), arguments.size, arguments.samples, Path(scratch))
        scenes = {"Cornell box": CORNELL}
        if arguments.mesh:
            scenes["glass mesh"] = glass_scene(
                arguments.mesh.absolute(), arguments.sky.absolute(), bench.scratch, arguments.flat
            )
        variants = usable_variants(bench.python)
        print(f"{machine()}. Best of {arguments.repeats}.")
        title = f"Against Mitsuba, {bench.size}x{bench.size}, {bench.samples} samples"
        table = Table(
            title, "scene      ", "channelray", *variants, "times faster", "worst region", "whole picture"
        )
        for name, path in scenes.items():
            peers = (partial(bench.mitsuba, path, variant) for variant in variants)
            seconds = best_of(max(arguments.repeats, 1), partial(bench.ours, path), *peers)
            # Few samples find a sun through glass, and each would sway its whole region.
            brightest = math.inf if path == CORNELL else 2
            ours, theirs = (
                region_means(bench.scratch / file, brightest) for file in ("ours.exr", "peer.exr")
            )
            table.row(
                name,
                *(f"{each:.2f} s" for each in seconds),
                f"{min(seconds[1:]) / seconds[0]:.2f}",
                f"{np.abs(ours / theirs - 1).max():.2%}",
                f"{ours.mean() / theirs.mean() - 1:+.2%}",
            )
        print(
            f"\nThe last two compare mean light: in each primary of {REGIONS}x{REGIONS} regions, and in all."
        )


if __name__ == "__main__":
    main()
