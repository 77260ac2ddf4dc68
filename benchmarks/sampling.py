"""Adaptive sampling against uniform sampling, and what `Denoise` gains, in processor time on one thread.

    python -m benchmarks.sampling adaptive
    python -m benchmarks.sampling denoise [SCENE...]

Errors are squared, and relative to the square of the reference plus 0.01. A SCENE may have its reference,
made with a box filter, beside it as NAME.ref.npy. Other references are rendered here, with another seed.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.equal_error import CORNELL, scenes, trimmed_error
from benchmarks.timing import Table, geometric_mean, machine
from pipeline import Scene, load, render

HERO, HERO_SIZE, REGION = CORNELL.with_name("hero.toml"), (256, 128), 16
SEEDS, REFERENCE_SAMPLES = (1, 2), 2048


def _timed(scene: Scene, **settings: Any) -> tuple[np.ndarray, float]:
    started = time.process_time()
    return render(scene, threads=1, **settings).image, time.process_time() - started


def _worst_region(scene: Scene, reference: np.ndarray, **settings: float) -> tuple[float, float]:
    """The root mean square error of the worst square of REGION pixels, and the seconds."""
    runs = [_timed(scene, seed=seed, **settings) for seed in SEEDS]
    errors = np.mean([(image - reference) ** 2 for image, _ in runs], axis=0) / (reference**2 + 0.01)
    regions = errors.reshape(len(errors) // REGION, REGION, -1, REGION * 3).mean(axis=(1, 3))
    return float(regions.max()) ** 0.5, min(seconds for _, seconds in runs)


def adaptive() -> None:
    scene = load(HERO, f"size={list(HERO_SIZE)}")
    scene.post = []
    reference = render(scene, samples=REFERENCE_SAMPLES).image
    table = Table("Uniform sampling", "samples", "worst region", "seconds")
    uniform = []
    for samples in (16, 32, 128, 512):
        uniform.append(_worst_region(scene, reference, samples=samples))
        table.row(str(samples), f"{uniform[-1][0]:.4f}", f"{uniform[-1][1]:.2f}")
    table = Table(
        "Adaptive sampling", "noise", "worst region", "seconds", "uniform at that error", "times sooner"
    )
    errors, times = np.log(uniform[::-1]).T
    for noise in (0.2, 0.14, 0.1):
        error, seconds = _worst_region(scene, reference, samples=1024, noise=noise)
        same = np.exp(np.interp(np.log(error), errors, times, np.nan, np.nan))
        table.row(str(noise), f"{error:.4f}", f"{seconds:.2f}", f"{same:.2f}", f"{same / seconds:.2f}")


def _denoised(scene: Scene, reference: np.ndarray) -> tuple[float, ...]:
    """The factor by which the error falls, the ratio of mean light, and both renders' seconds."""
    pictures, times = [], []
    for scene.post in ([], [{"use": "Denoise"}]):
        runs = [_timed(scene, samples=16, filter="box", seed=7) for _ in range(3)]
        pictures.append(runs[0][0].astype(float))
        times.append(min(seconds for _, seconds in runs))
    before, after = (trimmed_error((each - reference) ** 2, reference) for each in pictures)
    return before / after, pictures[1].mean() / pictures[0].mean(), *times


def denoise(paths: list[Path]) -> None:
    own = {name: Scene.from_dict(tables) for name, tables in scenes().items()} | {
        "Cornell box": load(CORNELL)
    }
    table = Table(
        "Denoise at 16 samples", f"{'scene':24}", "error falls", "mean light", "render", "with Denoise"
    )
    gains = []
    for name, scene in ({path: load(path) for path in paths} or own).items():
        if isinstance(name, Path) and name.with_suffix(".ref.npy").exists():
            reference = np.load(name.with_suffix(".ref.npy"))
        else:
            scene.render.size, scene.post = (160, 120), []
            reference = render(scene, samples=REFERENCE_SAMPLES, filter="box").image
        gain, light, plain, denoised = _denoised(scene, reference.astype(float))
        gains.append(gain)
        table.row(Path(name).stem, f"{gain:.1f}x", f"{light:.3f}", f"{plain:.3f} s", f"{denoised:.3f} s")
    print(f"\nGeometric mean: {geometric_mean(gains):.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("adaptive", "denoise"))
    parser.add_argument("scenes", metavar="SCENE", nargs="*", type=Path)
    arguments = parser.parse_args()
    print(machine())
    if arguments.what == "adaptive":
        adaptive()
    else:
        denoise(arguments.scenes)


if __name__ == "__main__":
    main()
