"""Times a sequence against a command for each frame, and on a local cluster."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.timing import Table, best_of, channelray, machine

SCENE = Path(__file__).parents[1] / "examples/bouncing.toml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=240)
    parser.add_argument("--size", default="640x360")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    count = arguments.frames
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def seconds(*options: str) -> float:
            command = ["render", SCENE, "--size", arguments.size, "--stats", "stats.json", *options]
            return channelray(command, folder).seconds

        def compare(title: str, times: dict[str, float]) -> None:
            table, first = Table(title, "how".ljust(28), "seconds", "speed"), next(iter(times.values()))
            for how, taken in times.items():
                table.row(how, f"{taken:.2f}", f"{first / taken:.2f}x")

        frames, local = ("--frames", f"1-{count}"), ("--cluster", "local")
        seconds("--frames", "1")
        one, spread, sequence = best_of(
            arguments.repeats, seconds, lambda: seconds(*frames, *local), lambda: seconds(*frames)
        )
        steps = json.loads((folder / "stats.json").read_text())["seconds"]
        compare(
            f"{count} frames at {arguments.size}",
            {f"one command, times {count}": one * count, "--frames": sequence, "--cluster local": spread},
        )
        table = Table("Milliseconds for each frame of --frames", *steps)
        table.row(*(f"{1000 * taken / count:.1f}" for taken in steps.values()))
        large = ("--size", "3840x2160", "--samples", "16")
        alone, tiled = best_of(arguments.repeats, lambda: seconds(*large), lambda: seconds(*large, *local))
        compare("One frame at 3840x2160, 16 samples", {"threads": alone, "--cluster local": tiled})


if __name__ == "__main__":
    main()
