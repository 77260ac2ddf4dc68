"""Layered EXR: a render's picture and its AOVs in one file, by OpenEXR's and Cryptomatte's conventions."""

import msgspec
import numpy as np

from pipeline.io.images import write_exr, write_image
from pipeline.io.images.display import Encoding
from pipeline.io.output import AnyPath, suffix_of
from pipeline.rendering.cryptomatte import id_of
from pipeline.rendering.result import Result
from vsl.channels import Channel
from vsl.diagnostics import error

# OpenEXR's own limit, which leaves room for a component's letter.
_LONGEST_LAYER_NAME = 253


def write_result(path: AnyPath, result: Result, *, maker: int | None = None) -> None:
    """The picture with any alpha, in the format of the suffix. An EXR also holds the channels asked for."""
    if result.described and suffix_of(path) == ".exr":
        _write_layers(path, result, maker)
    else:
        write_image(path, result.pixels, maker=maker, **result.encoding)


def layer_name(channel: Channel) -> str:
    """Compositors split names at dots, and some take no colon or space in a layer's."""
    name = channel.name.replace(" ", "").replace(":", "_")
    if len(name.encode()) > _LONGEST_LAYER_NAME:
        limit = f"the name of an EXR layer may have {_LONGEST_LAYER_NAME} bytes"
        raise error(f"{limit}, but {channel.name} has more")
    return name


def _planes(prefix: str, letters: str, values: np.ndarray) -> dict[str, np.ndarray]:
    return {prefix + letter: values[..., part] for part, letter in enumerate(letters[: values.shape[2]])}


def _write_layers(path: AnyPath, result: Result, maker: int | None) -> None:
    planes, attributes = _planes("", "RGBA", result.pixels), dict[str, str]()
    colors = [*planes]
    if result.manifests:
        # With no A, readers would take a matte's fourth plane for alpha.
        planes.setdefault("A", np.ones_like(planes["R"]))
    if "Surface:Distance" in result.described:
        planes["Z"] = result.channels["Surface:Distance"]
    for name, channel in result.described.items():
        values = np.atleast_3d(result.channels[name])
        if name in result.manifests:
            layer = f"Crypto{channel.field}"
            for number, ranks in enumerate(np.moveaxis(values.reshape(*values.shape[:2], -1, 4), 2, 0)):
                planes |= _planes(f"{layer}{number:02}.", "rgba", ranks)
            attributes |= _matte_attributes(layer, result.manifests[name])
        else:
            # Readers take a name that ends in Z for depth, and one in Y for luminance.
            parts = _planes(f"{layer_name(channel)}.", "X" if values.shape[2] == 1 else "RGB", values)
            planes |= parts
            colors += parts if channel.is_color else ()
    encoding = Encoding(**result.encoding)
    # Ids and positions need all their bits.
    write_exr(path, planes, colors if encoding.is_half else (), attributes, maker, encoding)


def _matte_attributes(layer: str, manifest: dict[str, int]) -> dict[str, str]:
    listed = {name.encode(errors="replace").decode(): f"{id:08x}" for name, id in manifest.items()}
    values = {
        "name": layer,
        "hash": "MurmurHash3_32",
        "conversion": "uint32_to_float32",
        "manifest": msgspec.json.encode(listed).decode(),
    }
    return {f"cryptomatte/{id_of(layer) >> 4:07x}/{key}": value for key, value in values.items()}
