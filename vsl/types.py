"""VSL's types, and the shaders that a material may define."""

from enum import Enum


class Type(Enum):
    BOOL = "bool"
    INT = "int"
    FLOAT = "float"
    VEC2 = "vec2"
    VEC3 = "vec3"
    TEXTURE = "texture"
    VOID = "void"

    @property
    def size(self) -> int:
        """How many numbers a value holds."""
        return {"vec2": 2, "vec3": 3, "void": 0}.get(self.value, 1)


class Stage(Enum):
    """In the order in which one ray meets them."""

    CAMERA = "camera"
    BACKGROUND = "background"
    SURFACE_GEOMETRY = "surface geometry"
    SURFACE_PROPERTIES = "surface properties"
    LIGHT_PROPERTIES = "light properties"
    SURFACE_FILTERING = "surface filtering"
    SURFACE_ILLUMINATION = "surface illumination"
    RAY_SETUP = "ray setup"
    SECONDARY_RAY = "secondary ray"
    RAY_TERMINATION = "ray termination"
    SURFACE_FINISHING = "surface finishing"
    VOLUME = "volume"
    IMAGE_PROCESSING = "image processing"


STAGES = {stage.value: stage for stage in Stage}
