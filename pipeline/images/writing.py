"""Writes pictures. Each format takes linear pixels, height x width x 3, top row first."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pipeline.images.output import AnyPath, atomic, check_output, suffix_of
from pipeline.images.png import png_pieces
from pipeline.images.srgb import encode_bytes

_ROWS_PER_STRIP = 256
_JPEG_QUALITY = 95


def write_image(path: AnyPath, pixels: np.ndarray) -> None:
    """The suffix of `path` chooses the format."""
    if suffix_of(path) not in IMAGE_SUFFIXES:
        check_output(path, IMAGE_SUFFIXES)
    pixels = np.asarray(pixels, np.float32)
    if pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise ValueError(f"a picture is height x width x 3, not {pixels.shape}")
    with atomic(path) as partial:
        _WRITERS[suffix_of(path)](partial, pixels)


def write_exr(path: AnyPath, planes: Mapping[str, np.ndarray]) -> None:
    """An EXR of named float channels ("R", "Normal.X"), each height x width."""
    with atomic(path) as partial:
        _exr_planes(partial, planes)


def _png(path: str, pixels: np.ndarray) -> None:
    with open(path, "wb") as file:
        file.writelines(png_pieces(pixels))


def _pfm(path: str, pixels: np.ndarray) -> None:
    with open(path, "wb") as file:
        file.write(f"PF\n{pixels.shape[1]} {pixels.shape[0]}\n-1.0\n".encode())
        file.writelines(row.astype("<f4").tobytes() for row in pixels[::-1])


def _npy(path: str, pixels: np.ndarray) -> None:
    # np.save writes through C's buffers, and can miss that the last of them found the disk full.
    pixels = np.ascontiguousarray(pixels)
    with open(path, "wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(pixels))
        file.write(pixels.data)


def _jpeg(path: str, pixels: np.ndarray) -> None:
    options = {"compression": f"jpeg:{_JPEG_QUALITY}", "jpeg:subsampling": "4:4:4"}
    _through_oiio(path, pixels.shape, "RGB", "uint8", options, lambda rows: encode_bytes(pixels[rows]))


def _exr(path: str, pixels: np.ndarray) -> None:
    _exr_planes(path, {name: pixels[..., index] for index, name in enumerate("RGB")})


def _exr_planes(path: str, planes: Mapping[str, np.ndarray]) -> None:
    def strip(rows: slice) -> np.ndarray:
        return np.stack([plane[rows] for plane in planes.values()], axis=-1, dtype=np.float32)

    shape = next(iter(planes.values())).shape
    _through_oiio(path, shape, list(planes), "float", {"compression": "zip:1"}, strip)


def _through_oiio(
    path: str,
    shape: tuple[int, ...],
    names: Sequence[str],
    sample_type: str,
    options: Mapping[str, str],
    strip: Callable[[slice], np.ndarray],
) -> None:
    import OpenImageIO as oiio

    height, width = shape[:2]
    spec = oiio.ImageSpec(width, height, len(names), sample_type)
    spec.channelnames = tuple(names)
    spec.alpha_channel = names.index("A") if "A" in names else -1
    for name, value in options.items():
        spec.attribute(name, value)
    output = oiio.ImageOutput.create(path)
    assert output, oiio.geterror()
    written = output.open(path, spec)
    for top in range(0, height, _ROWS_PER_STRIP):
        bottom = min(top + _ROWS_PER_STRIP, height)
        written = written and output.write_scanlines(top, bottom, 0, strip(slice(top, bottom)))
    closed = output.close()
    fault = output.geterror()
    if not (written and closed and _ends_whole(path)):
        raise OSError(fault.partition("\n")[0] or "the file was cut short; is the disk full?")


def _ends_whole(path: str) -> bool:
    """The encoders do not report a failure in their last write, so the file's end is read back."""
    import OpenImageIO as oiio

    if suffix_of(path) in (".jpg", ".jpeg"):
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, 2) - 2))
            return file.read() == b"\xff\xd9"
    image = oiio.ImageInput.open(path)
    if image is None:
        oiio.geterror()
        return False
    whole = image.read_scanline(image.spec().height - 1, 0) is not None
    image.geterror()
    image.close()
    return whole


_WRITERS = {".png": _png, ".jpg": _jpeg, ".jpeg": _jpeg, ".exr": _exr, ".pfm": _pfm, ".npy": _npy}
IMAGE_SUFFIXES = tuple(_WRITERS)
