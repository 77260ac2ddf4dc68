"""`channelray render`: a scene to an image."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from pipeline.cli.frame_options import add_frame_options
from pipeline.cli.job import Job
from pipeline.cli.main import WrongCall
from pipeline.cli.options import add_render_options
from pipeline.images import IMAGE_SUFFIXES, write_image
from vsl.diagnostics import Diagnostic


def configure(parser: ArgumentParser) -> None:
    add_output_option(parser)
    add_render_options(parser)
    add_frame_options(parser)
    parser.add_argument("--watch", action="store_true", help="render again whenever one of its files changes")


def add_output_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help=f"{', '.join(IMAGE_SUFFIXES)}; default: a PNG named after the scene, in the current folder",
    )


def run(arguments: Namespace) -> None:
    title = Path(arguments.scene).stem
    if arguments.frames or arguments.resume or arguments.cluster is not None:
        if arguments.watch:
            raise WrongCall(Diagnostic("--watch cannot be used with --frames, --resume or --cluster"))
        from pipeline.cli.frames import render_sequence

        render_sequence(arguments, _output(arguments, title))
    elif arguments.watch:
        from pipeline.cli.watch import watch

        watch(arguments, lambda job, geometry: render_to_file(job, arguments, title, geometry=geometry))
    else:
        render_to_file(Job(arguments), arguments, title)


def _output(arguments: Namespace, title: str) -> str:
    return f"{title}.png" if arguments.output is None else arguments.output


def render_to_file(job: Job, arguments: Namespace, title: str, **options: Any) -> None:
    output = _output(arguments, title)
    job.will_write(output, IMAGE_SUFFIXES)
    result = job.render(**options)
    with job.timed("write"):
        write_image(output, result.image)
    job.write_stats(result.rays)
    if sys.stderr.isatty() or getattr(arguments, "watch", False):
        width, height = job.scene.render.size
        print(f"{output}: {width}x{height} in {job.total_seconds:.2f} s", file=sys.stderr)
