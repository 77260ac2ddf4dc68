"""The one table of built-in functions. It drives the checker, the compiler, completion and the manual."""

import math
import operator
from collections.abc import Callable, Set
from functools import cache, reduce
from typing import Any, NamedTuple

from vsl import lanes
from vsl.builtins import common, elementary, matrices, optics, patterns
from vsl.channels import CASTING
from vsl.lanes import Vec
from vsl.types import TYPES, Stage, Type

Implementation = Callable[..., Any]


class BuiltinSignature(NamedTuple):
    arguments: tuple[tuple[str, Type], ...]
    result: Type


class Builtin(NamedTuple):
    """Signatures go narrowest first. With no implementation, the Host supplies it.

    `stages` is None where any shader may call it. `forms` are the signatures as the manual writes them.
    """

    name: str
    doc: str
    stages: frozenset[Stage] | None
    implementation: Implementation | None
    has_effect: bool
    forms: tuple[str, ...]
    topic: str = ""

    @property
    def signatures(self) -> list[BuiltinSignature]:
        return [signature for form in self.forms for signature in _signatures(form)]


def _family(names: str) -> tuple[Type, ...]:
    return tuple(TYPES[name] for name in names.split())


# A form that names one of these stands for one signature for each of its types.
FAMILIES = {
    "T": _family("float vec2 vec3 vec4"),
    "P": _family("float vec2 vec3"),
    "V": _family("vec2 vec3 vec4"),
    "I": _family("int ivec2 ivec3 ivec4"),
    "U": _family("uint uvec2 uvec3 uvec4"),
    "B": _family("bool bvec2 bvec3 bvec4"),
    "S": _family("int float ivec2 vec2 ivec3 vec3 ivec4 vec4"),
    "N": _family("int uint float ivec2 uvec2 vec2 ivec3 uvec3 vec3 ivec4 uvec4 vec4"),
    "M": _family("mat2 mat3 mat4"),
}


@cache
def _signatures(form: str) -> list[BuiltinSignature]:
    """A form is like `T(T x, float y)`. The arguments' first letter sets the length of the others."""
    result, _, listed = form.removesuffix(")").partition("(")
    arguments = [argument.split() for argument in listed.split(",") if argument]
    letter = next((name for name, _ in arguments if name in FAMILIES), "")

    def resolved(name: str, member: Type) -> Type:
        if name == letter:
            return member
        return TYPES.get(name) or next(type for type in FAMILIES[name] if type.length == member.length)

    return [
        BuiltinSignature(
            tuple((name, resolved(type, member)) for type, name in arguments), resolved(result, member)
        )
        for member in FAMILIES.get(letter, (Type.VOID,))
    ]


def _row(
    name: str,
    forms: str,
    implementation: Implementation | None,
    doc: str,
    stages: Set[Stage] | None = None,
    has_effect: bool = False,
) -> Builtin:
    listed = tuple(forms.split(" | "))
    return Builtin(name, doc, frozenset(stages) if stages else None, implementation, has_effect, listed)


def _each(function: Implementation) -> Implementation:
    """Applies a scalar function by component, and only once to components that are the same value."""

    def apply(*arguments: Any) -> Any:
        size = next((len(argument) for argument in arguments if isinstance(argument, Vec)), None)
        if size is None:
            return function(*arguments)
        rows = list(zip(*(a if isinstance(a, Vec) else [a] * size for a in arguments), strict=True))
        keys = [tuple(part.ref for part in row) for row in rows]
        results = {key: function(*row) for key, row in dict(zip(keys, rows, strict=True)).items()}
        return Vec(*(results[key] for key in keys))

    return apply


def _whole(function: Implementation, vectors: int = 1) -> Implementation:
    """Lets floats stand for the first few arguments, as vectors of one component."""

    def apply(*arguments: Any) -> Any:
        return function(
            *(a if isinstance(a, Vec) else Vec(a) for a in arguments[:vectors]), *arguments[vectors:]
        )

    return apply


def _any_component(test: Implementation) -> Implementation:
    return _whole(lambda x: reduce(operator.or_, map(test, x)))


def _length(x: Any) -> Any:
    return lanes.length(x) if isinstance(x, Vec) else abs(x)


_UNARY = "T(T x)"
_TEST = "B(N a, N b)"

# fmt: off
_TOPICS = {
    "Trigonometry": [
        _row("radians", "T(T degrees)", lambda x: x * (math.pi / 180), "Degrees to radians."),
        _row("degrees", "T(T radians)", lambda x: x * (180 / math.pi), "Radians to degrees."),
        _row("sin", _UNARY, _each(elementary.sin), "The sine of an angle in radians."),
        _row("cos", _UNARY, _each(elementary.cos), "The cosine of an angle in radians."),
        _row("tan", _UNARY, _each(elementary.tan), "The tangent of an angle in radians."),
        _row("asin", _UNARY, _each(elementary.asin),
             "The angle with this sine. A rounding error past 1 or -1 is forgiven; more gives NaN."),
        _row("acos", _UNARY, _each(elementary.acos),
             "The angle with this cosine. A rounding error past 1 or -1 is forgiven; more gives NaN."),
        _row("atan", "T(T slope) | T(T y, T x)", _each(elementary.atan),
             "The angle with this tangent; with two arguments, the same as `atan2`."),
        _row("atan2", "T(T y, T x)", _each(elementary.atan2),
             "The angle of the point (x, y), from -pi to pi."),
        _row("sinh", _UNARY, _each(elementary.sinh), "The hyperbolic sine."),
        _row("cosh", _UNARY, _each(elementary.cosh), "The hyperbolic cosine."),
        _row("tanh", _UNARY, _each(elementary.tanh), "The hyperbolic tangent."),
        _row("asinh", _UNARY, _each(elementary.asinh), "The inverse of `sinh`."),
        _row("acosh", _UNARY, _each(elementary.acosh), "The inverse of `cosh`."),
        _row("atanh", _UNARY, _each(elementary.atanh), "The inverse of `tanh`."),
    ],
    "Powers": [
        _row("pow", "T(T x, T y)", _each(elementary.pow),
             "x to the power y. As in C, `pow(0, 0)` is 1, and a negative x needs a whole y."),
        _row("exp", _UNARY, _each(elementary.exp), "e to the power x."),
        _row("exp2", _UNARY, _each(elementary.exp2), "2 to the power x."),
        _row("log", _UNARY, _each(elementary.log), "The natural logarithm."),
        _row("log2", _UNARY, _each(elementary.log2), "The logarithm to base 2."),
        _row("sqrt", _UNARY, _each(lanes.sqrt), "The square root; NaN below 0."),
        _row("inversesqrt", _UNARY, _each(lambda x: 1 / lanes.sqrt(x)), "`1 / sqrt(x)`."),
        _row("ldexp", "T(T x, int exponent)", _each(common.ldexp), "x times 2 to this power, exactly."),
    ],
    "Rounding and ranges": [
        _row("abs", "S(S x)", abs, "x without its sign."),
        _row("sign", "S(S x)", _each(common.sign), "-1, 0 or 1."),
        _row("floor", _UNARY, _each(lanes.floor), "Rounds down."),
        _row("ceil", _UNARY, _each(lanes.ceil), "Rounds up."),
        _row("round", _UNARY, _each(common.round_away), "The nearest whole number; halves go away from 0."),
        _row("roundEven", _UNARY, _each(lanes.round_even),
             "The nearest whole number; halves go to the even one."),
        _row("trunc", _UNARY, _each(lanes.trunc), "Rounds towards 0."),
        _row("fract", _UNARY, _each(common.fract), "`x - floor(x)`, always below 1."),
        _row("mod", "T(T x, T y)", _each(common.mod), "`x - y * floor(x / y)`, which has the sign of y."),
        _row("idiv", "I(I a, I b) | U(U a, U b)", common.idiv,
             "The quotient, rounded towards 0, whose remainder is `a % b`. Both are 0 where b is 0."),
        _row("min", "N(N x, N y)", _each(lanes.minimum), "The lesser. A NaN is passed over."),
        _row("max", "N(N x, N y)", _each(lanes.maximum), "The greater. A NaN is passed over."),
        _row("clamp", "N(N x, N low, N high)", _each(lanes.clamp), "`min(max(x, low), high)`."),
        _row("saturate", _UNARY, _each(common.saturate), "`clamp(x, 0, 1)`."),
        _row("mix", "T(T x, T y, T a) | T(T x, T y, bool a) | V(V x, V y, B a)", _each(common.mix),
             "`x * (1 - a) + y * a`; with bools, `a ? y : x`."),
        _row("fma", "T(T a, T b, T c)", lambda a, b, c: a * b + c, "`a * b + c`."),
        _row("step", "T(T edge, T x)", _each(common.step), "0 below the edge, else 1."),
        _row("smoothstep", "T(T edge0, T edge1, T x)", _each(common.smoothstep),
             "0 at edge0, 1 at edge1, and a smooth curve between."),
        _row("isnan", "bool(T x)", _any_component(lambda x: x != x), "Whether any component is NaN."),
        _row("isinf", "bool(T x)", _any_component(lambda x: abs(x) == math.inf),
             "Whether any component is infinite."),
        _row("floatBitsToInt", "I(T x)", lambda x: x.as_int(), "The int with the same 32 bits."),
        _row("floatBitsToUint", "U(T x)", lambda x: x.as_int(), "The uint with the same 32 bits."),
        _row("intBitsToFloat", "T(I x)", lambda x: x.as_float(), "The float with the same 32 bits."),
        _row("uintBitsToFloat", "T(U x)", lambda x: x.as_float(), "The float with the same 32 bits."),
    ],
    "Comparisons": [
        _row("lessThan", _TEST, operator.lt, "`a < b` for each component."),
        _row("lessThanEqual", _TEST, operator.le, "`a <= b` for each component."),
        _row("greaterThan", _TEST, operator.gt, "`a > b` for each component."),
        _row("greaterThanEqual", _TEST, operator.ge, "`a >= b` for each component."),
        _row("equal", f"{_TEST} | B(B a, B b)", operator.eq, "`a == b` for each component."),
        _row("notEqual", f"{_TEST} | B(B a, B b)", operator.ne, "`a != b` for each component."),
        _row("not", "B(B x)", operator.invert, "`!x` for each component."),
        _row("any", "bool(B x)", lambda *x: reduce(operator.or_, x), "Whether any component is true."),
        _row("all", "bool(B x)", lambda *x: reduce(operator.and_, x), "Whether every component is true."),
    ],
    "Matrices": [
        _row("transpose", "M(M m)", matrices.transpose, "Rows for columns."),
        _row("determinant", "float(M m)", matrices.determinant, "The determinant."),
        _row("inverse", "M(M m)", matrices.inverse, "The inverse; not finite if the determinant is 0."),
        _row("outerProduct", "M(V column, V row)", matrices.outer_product, "A column times a row."),
        _row("matrixCompMult", "M(M a, M b)", operator.mul, "The product, component by component."),
    ],
    "Vectors": [
        _row("length", "float(T x)", _length, "The Euclidean length."),
        _row("distance", "float(T a, T b)", lambda a, b: _length(a - b), "`length(a - b)`."),
        _row("dot", "float(T a, T b)", _whole(lanes.dot, 2), "The dot product."),
        _row("cross", "vec3(vec3 a, vec3 b)", lanes.cross, "The right-handed cross product."),
        _row("normalize", _UNARY, lambda x: x * (1 / _length(x)), "x at unit length; NaN for a length of 0."),
        _row("min_component", "float(T x)", _whole(lambda x: lanes.minimum(*x)), "The least component."),
        _row("max_component", "float(T x)", _whole(lambda x: lanes.maximum(*x)), "The greatest component."),
        _row("faceforward", "V(V normal, V incident) | V(V normal, V incident, V reference)",
             optics.faceforward,
             "The normal if the reference (by default, the normal) faces against the incident; else its "
             "opposite."),
    ],
    "Optics": [
        _row("reflect", "V(V incident, V normal)", optics.reflect,
             "The mirror direction. The incident points towards the surface, and the normal has unit "
             "length."),
        _row("refract", "V(V incident, V normal, float eta)", optics.refract,
             "The direction by Snell's law, or 0 on total internal reflection. Both vectors have unit "
             "length and face each other; eta is the incident index over the transmitted one."),
        _row("fresnel", "float(float cosine, float eta) | color(float cosine, color eta)",
             _each(optics.fresnel),
             "The exact reflectance of a dielectric, and 1 on total internal reflection. eta is as in "
             "`refract`. The cosine's sign is ignored."),
        _row("schlick", "float(float cosine, float f0) | color(float cosine, color f0)",
             _each(optics.schlick),
             "`f0 + (1 - f0) * pow(1 - abs(cosine), 5)`, where f0 is the reflectance head-on."),
        _row("transmittance",
             "float(float absorption, float distance) | color(color absorption, float distance)",
             _each(optics.transmittance),
             "Beer's law, `exp(-absorption * distance)`; 1 for no absorption, even at infinity."),
        _row("luminance", "float(color c)", optics.luminance, "The brightness of a linear Rec. 709 colour."),
    ],
    "Patterns": [
        _row("noise", "float(P p)", _whole(patterns.noise),
             "Smooth gradient noise from -1 to 1, with features about 1 apart. It is 0 at whole "
             "coordinates."),
        _row("fbm",
             "float(P p) | float(P p, int octaves) | float(P p, int octaves, float lacunarity, float gain)",
             _whole(patterns.fbm),
             f"The weighted mean of octaves of `noise` (5 by default, at most {patterns.MOST_OCTAVES}), "
             "from -1 to 1. Each has `lacunarity` (2) times the frequency of the last, and `gain` (0.5) "
             "times its weight."),
        _row("voronoi", "float(P p)", _whole(patterns.voronoi),
             "The distance to the nearest of scattered points, of which each unit cell has one."),
        _row("voronoi_cell", "vec3(P p)", _whole(patterns.voronoi_cell),
             "x is `voronoi(p)`, y the distance to the second nearest point, and z a number from 0 to 1 "
             "that belongs to the nearest."),
        _row("checker", "float(P p)", _whole(patterns.checker),
             "0 and 1 in alternate unit cells, with 0 in the cell from 0 to 1. A plane that lies on a "
             "boundary belongs to the cells above it."),
        _row("hash", "float(P p)", _whole(patterns.hash_of),
             "A number from 0 to below 1 that looks random, and is always the same for the same p."),
        _row("random", "float()", None, "The sample's next random number, from 0 to below 1.",
             has_effect=True),
        _row("random2", "vec2()", None, "A random point; a pixel's samples fill the unit square evenly.",
             has_effect=True),
    ],
    "The scene": [
        _row("default", "void()", None,
             "Runs this stage's default shader, at most once each time the stage runs.",
             has_effect=True),
        _row("trace", "bool(vec3 origin, vec3 direction, color weight)", None,
             "Casts one more ray and overwrites `Traced Ray`; it adds nothing itself. If depth or threshold "
             "stops the ray, `ray termination` runs and the result is false.", CASTING, has_effect=True),
        _row("probe", "float(vec3 origin, vec3 direction, float max)", None,
             "The distance to the nearest hit, without shading; infinite if there is none within max."),
        _row("environment", "color(vec3 direction)", None,
             "Runs the scene's `background` shader; inside that shader, the environment's colour or image."),
        _row("texture", "color(texture t, vec2 uv) | color(texture t, vec2 uv, float width)", None,
             "The image's colour, filtered over the sample's footprint or over `width` in UV units; 1 for a "
             "parameter that is not set."),
        _row("texture_alpha", "float(texture t, vec2 uv) | float(texture t, vec2 uv, float width)", None,
             "The image's alpha, filtered in the same way; 1 if it has none."),
        _row("texture_size", "vec2(texture t)", None, "The image's width and height; 0 if it is not set."),
        _row("texture_uv_set", "int(texture t)", None,
             "The texture's `uv_set`: 1 for `Surface:UV`, or 2 for `Surface:UV2`; 0 if it is not set."),
        _row("has_texture", "bool(texture t)", None, "Whether the scene sets this parameter."),
        _row("fwidth", _UNARY, None,
             "How much x changes across the sample's footprint, through `Surface:UV`, `Surface:Position`, "
             "`Surface:LocalPosition` or the pixel's place."),
        _row("dFdx", _UNARY, None, "The derivative of x along the first axis of that footprint."),
        _row("dFdy", _UNARY, None, "The derivative of x along its second axis."),
        _row("irradiance", "color(vec3 position, vec3 direction)", None,
             "The baked, cosine-weighted light that arrives about a direction; 1 under a sky of 1."),
        _row("prefiltered_radiance", "color(vec3 position, vec3 direction, float roughness)", None,
             "The same, weighted by a GGX lobe. A `roughness` below 0.5 counts as 0.5, and 1 gives "
             "`irradiance`."),
        _row("reflection_probe",
             "color(vec3 position, vec3 direction) | color(vec3 position, vec3 direction, float beyond)",
             None,
             "The baked light that a reflection probe sees in a direction; or, with parallax, where "
             "the ray ends `beyond` a distance."),
        _row("surface_cache", "color(vec3 position, vec3 normal)", None,
             "The baked light that leaves a surface: direct light, emission and diffuse bounces."),
        _row("screen_color", "color(vec3 position)", None,
             "The baked colour that the camera sees at a point; 0 if it is hidden."),
        _row("screen_visibility", "float(vec3 position) | float(vec3 position, vec3 normal)", None,
             "1 where the camera sees a point, fading to 0 where it does not; 0 if the `normal` faces away."),
        _row("neighbor", "N(N channel, int dx, int dy)", None,
             "An `Image` channel of another pixel, as the pass before left it, clamped at the picture's "
             "edges.",
             {Stage.IMAGE_PROCESSING}),
        _row("repeat_pass", "void(int count)", None,
             "Has this pass run `count` times in all over the whole picture, with `Image:Pass` counting "
             "from 0. One pixel's call is enough.",
             {Stage.IMAGE_PROCESSING}, has_effect=True),
    ],
}
# fmt: on

BUILTINS: dict[str, Builtin] = {
    row.name: row._replace(topic=topic) for topic, rows in _TOPICS.items() for row in rows
}

# How many arguments the form has that needs the derivatives of its last one.
FILTERED = {"texture": 2, "texture_alpha": 2, "fwidth": 1, "dFdx": 1, "dFdy": 1}


def takes_derivatives(name: str, argument_count: int) -> bool:
    return FILTERED.get(name) == argument_count
