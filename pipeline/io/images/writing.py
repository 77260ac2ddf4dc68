"""Writes pictures from linear pixels, top row first: grey or RGB, then any premultiplied alpha."""

import io
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from pipeline.io.images.display import Encoding, color_of, display_levels
from pipeline.io.images.png import png_pieces
from pipeline.io.images.utf8_paths import utf8_path
from pipeline.io.output import AnyPath, atomic, check_output, suffix_of
from pipeline.util.limits import LARGEST_HALF

_ROWS_PER_STRIP = 256
_JPEG_QUALITY = 95
_EXIF_TABLE, _EXIF_COLOR_SPACE, _EXIF_SRGB = 0x8769, 0xA001, 1
# The x and y of red, green, blue and white.
_REC709 = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)
_EXR_NAMES = {1: "Y", 2: "YA", 3: "RGB", 4: "RGBA"}


def write_image(path: AnyPath, pixels: np.ndarray, *, maker: int | None = None, **options: Any) -> None:
    """The suffix of `path` chooses the format. With a `maker`, the file is stamped.

    `options` are `view`, `ocio`, `bits`, `dither`, and `size` with `region`, as in [render].
    """
    encoding = Encoding(**options)
    if encoding.bits not in (None, 8, 16, 32):
        raise ValueError(f"'bits' must be 8, 16 or 32, not {encoding.bits!r}")
    if suffix_of(path) not in IMAGE_SUFFIXES:
        check_output(path, IMAGE_SUFFIXES)
    pixels = np.asarray(pixels, np.float32)
    if pixels.ndim not in (2, 3) or not pixels.size or np.atleast_3d(pixels).shape[2] > 4:
        raise ValueError(f"a picture is height x width, with up to 4 components, not {pixels.shape}")
    with atomic(path, maker) as partial:
        _WRITERS[suffix_of(path)](partial, pixels, encoding)


def write_exr(
    path: AnyPath,
    planes: Mapping[str, np.ndarray],
    halves: Collection[str] = (),
    attributes: Mapping[str, str] = {},
    maker: int | None = None,
    encoding: Encoding | None = None,
) -> None:
    """An EXR of named float channels ("R", "Normal.X"), each height x width. `halves` get 16 bits."""
    with atomic(path, maker) as partial, utf8_path(partial) as link:
        _exr_planes(link, planes, halves, encoding or Encoding(), attributes)


def _png(path: str, pixels: np.ndarray, encoding: Encoding) -> None:
    with open(path, "wb") as file:
        file.writelines(png_pieces(np.atleast_3d(pixels), encoding))


def _pfm(path: str, pixels: np.ndarray, encoding: Encoding) -> None:
    pixels = color_of(np.atleast_3d(pixels))
    kind = "PF" if pixels.shape[2] == 3 else "Pf"
    with open(path, "wb") as file:
        file.write(f"{kind}\n{pixels.shape[1]} {pixels.shape[0]}\n-1.0\n".encode())
        file.writelines(row.astype("<f4").tobytes() for row in pixels[::-1])


def _npy(path: str, pixels: np.ndarray, encoding: Encoding) -> None:
    # np.save writes through C's buffers, and can miss that the last of them found the disk full.
    pixels = np.ascontiguousarray(pixels)
    with open(path, "wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(pixels))
        file.write(pixels.data)


def _jpeg(path: str, pixels: np.ndarray, encoding: Encoding) -> None:
    # Not OpenImageIO, whose JPEG encoder ends the whole process when the disk is full.
    from PIL import Image

    pixels = color_of(np.atleast_3d(pixels))
    levels = np.concatenate(
        [display_levels(pixels[rows], encoding, rows.start) for rows in _strips(len(pixels))]
    )
    if levels.shape[2] == 1:
        levels = levels[..., 0]
    encoded, exif = io.BytesIO(), Image.Exif()
    exif[_EXIF_TABLE] = {_EXIF_COLOR_SPACE: _EXIF_SRGB}
    Image.fromarray(levels).save(encoded, "JPEG", quality=_JPEG_QUALITY, subsampling="4:4:4", exif=exif)
    with open(path, "wb") as file:
        file.write(encoded.getbuffer())


def _exr(path: str, pixels: np.ndarray, encoding: Encoding) -> None:
    pixels = np.atleast_3d(pixels)
    names = _EXR_NAMES[pixels.shape[2]]
    with utf8_path(path) as link:
        _exr_planes(
            link,
            {name: pixels[..., index] for index, name in enumerate(names)},
            names if encoding.is_half else (),
            encoding,
        )


def _exr_planes(
    path: str,
    planes: Mapping[str, np.ndarray],
    halves: Collection[str],
    encoding: Encoding,
    attributes: Mapping[str, str] = {},
) -> None:
    import OpenImageIO as oiio

    names = tuple(planes)
    height, width = planes[names[0]].shape
    spec = oiio.ImageSpec(width, height, len(names), "half" if halves else "float")
    if encoding.region:
        spec.x, spec.y, right, bottom = encoding.region
        if (right - spec.x, bottom - spec.y) != (width, height):
            raise ValueError(f"the 'region' {encoding.region} does not fit {width}x{height} pixels")
        spec.full_width, spec.full_height = encoding.size or (right, bottom)
    spec.channelnames = names
    spec.alpha_channel = names.index("A") if "A" in names else -1
    spec.channelformats = tuple(oiio.TypeHalf if name in halves else oiio.TypeFloat for name in names)
    spec.attribute("chromaticities", "float[8]", _REC709)
    spec.attribute("colorInteropID", "lin_rec709_scene")
    spec.attribute("compression", "zip:1")
    # Or OpenImageIO adds the time, and the same picture gives other bytes.
    spec.attribute("DateTime", "")
    for name, text in attributes.items():
        spec.attribute(name, text)
    output = oiio.ImageOutput.create("openexr")
    assert output, oiio.geterror()
    written = output.open(path, spec)
    for rows in _strips(height):
        # Light that is too bright for a half float would become infinite.
        parts = [
            plane[rows].clip(-LARGEST_HALF, LARGEST_HALF) if name in halves else plane[rows]
            for name, plane in planes.items()
        ]
        strip = np.stack(parts, axis=-1, dtype=np.float32)
        written = written and output.write_scanlines(spec.y + rows.start, spec.y + rows.stop, 0, strip)
    closed = output.close()
    output.geterror()
    if not (written and closed and _ends_whole(path)):
        raise OSError("the file could not be finished; is the disk full?")


def _ends_whole(path: str) -> bool:
    """OpenEXR does not report a failure in its last write, so the last row is read back."""
    import OpenImageIO as oiio

    image = oiio.ImageInput.open(path)
    if image is None:
        oiio.geterror()
        return False
    whole = image.read_scanline(image.spec().y + image.spec().height - 1, 0) is not None
    image.geterror()
    image.close()
    return whole


def _strips(height: int) -> list[slice]:
    return [slice(top, min(top + _ROWS_PER_STRIP, height)) for top in range(0, height, _ROWS_PER_STRIP)]


_WRITERS = {".png": _png, ".jpg": _jpeg, ".jpeg": _jpeg, ".exr": _exr, ".pfm": _pfm, ".npy": _npy}
IMAGE_SUFFIXES = tuple(_WRITERS)
