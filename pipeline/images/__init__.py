"""Reading and writing images, and the one way in which any output is written."""

from pipeline.images.output import atomic, check_output, write_text
from pipeline.images.png import encode_png
from pipeline.images.reading import EncodedImage, ImageSource, read_image
from pipeline.images.writing import IMAGE_SUFFIXES, write_exr, write_image

__all__ = [
    "IMAGE_SUFFIXES",
    "EncodedImage",
    "ImageSource",
    "atomic",
    "check_output",
    "encode_png",
    "read_image",
    "write_exr",
    "write_image",
    "write_text",
]
