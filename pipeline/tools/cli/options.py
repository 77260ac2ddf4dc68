"""The options of every command that renders."""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

import msgspec

from pipeline.rendering.devices import DEVICES
from pipeline.scene import Scene
from pipeline.scene.loading import load
from pipeline.scene.overrides import SOURCE_NAME, Shorthand
from pipeline.scene.salvage import InvalidScene
from pipeline.scene.settings import DENOISE
from pipeline.tools.cli.main import WrongCall
from vsl.diagnostics import Diagnostic, Source, Span, UserError

_SETTINGS = (
    "size",
    "samples",
    "depth",
    "threshold",
    "noise",
    "seconds",
    "region",
    "view",
    "ocio",
    "bits",
    "transparent",
)
_OPTIONS = {SOURCE_NAME, *(f"--{key}" for key in _SETTINGS)}
# Takes the command line's subject, and its KEY=VALUE overrides.
Loader = Callable[[str, list[str]], Scene]


def add_render_options(
    parser: ArgumentParser,
    subject: str = "SCENE",
    meaning: str = "a scene file, or a mesh file",
    stats: bool = True,
) -> None:
    add = parser.add_argument
    add("scene", metavar=subject, help=meaning)
    add("--size", metavar="WxH", type=_setting("size", _size, "a size such as 800x600"), help="in pixels")
    add("--samples", metavar="N", type=_setting("samples", int, "a whole number"), help="for each pixel")
    for key, meaning in (
        ("noise", "a pixel at this relative error"),
        ("seconds", "the picture after this time"),
    ):
        add(f"--{key}", metavar="X", type=_setting(key, float, "a number"), help=f"stop {meaning}")
    add("--region", metavar="L,T,R,B", type=_region, help="render only the pixels between these edges")
    add("--depth", metavar="N", type=_setting("depth", int, "a whole number"), help="most rays along a path")
    add(
        "--threshold",
        metavar="X",
        type=_setting("threshold", float, "a number"),
        help="end a path whose weight is below this",
    )
    add("--transparent", action="store_const", const=True, help="leave out the sky, and write alpha")
    add("--denoise", action="store_true", help="add the Denoise pass")
    add(
        "--view", metavar="NAME", type=_text, help="a display transform for PNG, JPEG and video, such as aces"
    )
    add(
        "--ocio",
        metavar="FILE",
        type=lambda path: _text(os.path.abspath(path)),
        help="the OpenColorIO config that has the view",
    )
    add("--bits", type=int, choices=(8, 16, 32), help="16 gives a 16-bit PNG or a half-float EXR")
    add("--threads", metavar="N", type=_threads, help="default: one for each core")
    add("--device", choices=DEVICES, default="cpu", help="cuda is an NVIDIA GPU, and is experimental")
    add_set_option(parser)
    if stats:
        add("--stats", metavar="FILE.json", help="write the ray counts and times")


def add_set_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="change a value of the scene, as in materials.blue.tint=[1,0,0]; may be repeated",
    )


def is_in_options(fault: Diagnostic) -> bool:
    return isinstance(fault.where, Span) and fault.where.source.path in _OPTIONS


def load_scene(arguments: Namespace, loader: Loader = load) -> Scene:
    """The scene that the command line names, as its options change it."""
    given = {key: value for key in _SETTINGS if (value := getattr(arguments, key, None)) is not None}
    overrides = [*arguments.set, *(_shorthand(key, value) for key, value in given.items())]
    try:
        scene = loader(arguments.scene, overrides)
        scene.check_view()
    except UserError as fault:
        if all(map(is_in_options, fault.diagnostics)):
            raise WrongCall(*fault.diagnostics) from None
        if not isinstance(fault, InvalidScene):
            raise
        from pipeline.rendering.compilation import with_shader_errors

        raise with_shader_errors(fault) from None
    if arguments.denoise and not any(entry.get("use") == DENOISE for entry in scene.post):
        scene.post = [*scene.post, {"use": DENOISE}]
    return scene


def _shorthand(key: str, value: Any) -> Shorthand:
    # These values are the same in JSON and in TOML.
    setting = Shorthand(f"render.{key}={msgspec.json.encode(value).decode()}")
    parts = value if isinstance(value, list) else [value]
    setting.written = Source(f"--{key}", ("x" if key == "size" else ",").join(map(str, parts)))
    return setting


def _setting(key: str, parse: Callable[[str], Any], expected: str) -> Callable[[str], Any]:
    """Parses an option, and holds it to the same rules as that key of [render]."""

    def checked(text: str) -> Any:
        try:
            value = parse(text)
            Scene.from_dict({"render": {key: value}})
        except UserError as fault:
            raise ArgumentTypeError(fault.diagnostics[0].message) from None
        except ValueError:
            raise ArgumentTypeError(f"expected {expected}, not '{text}'") from None
        return value

    return checked


def _size(text: str) -> list[int]:
    width, height = re.split("[xX\N{MULTIPLICATION SIGN}]", text)
    return [int(width), int(height)]


def _region(text: str) -> list[int]:
    if not re.fullmatch(",".join([" *[0-9]{1,9} *"] * 4), text):
        raise ArgumentTypeError(
            f"expected left,top,right,bottom in pixels, such as 0,0,200,100, not '{text}'"
        )
    return [int(edge) for edge in text.split(",")]


def _text(text: str) -> str:
    try:
        return text.encode().decode()
    except UnicodeError:
        raise ArgumentTypeError("expected text in UTF-8") from None


def _threads(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number above 0, not '{text}'")
    return int(text)
