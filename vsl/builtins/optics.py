"""Reflection, refraction and absorption. `eta` is the incident index over the transmitted one."""

from vsl.builtins.elementary import exp, pow
from vsl.lanes import Float, Vec, dot, minimum, select, sqrt


def reflect(incident: Vec, normal: Vec) -> Vec:
    return incident + normal * (-2 * dot(normal, incident))


def transmitted_cosine_squared(cosine: Float, eta: Float) -> Float:
    """By Snell's law; negative on total internal reflection. In this form, an eta of 1 bends nothing."""
    return (eta * cosine) ** 2 + ((1 - eta) * (1 + eta)).rounded()


def refract(incident: Vec, normal: Vec, eta: Float) -> Vec:
    """Zero on total internal reflection."""
    cosine = -dot(normal, incident)
    return select(transmitted_cosine_squared(cosine, eta) < 0, 0.0, refract_at(incident, normal, eta, cosine))


def refract_at(incident: Vec, normal: Vec, eta: Float, cosine: Float) -> Vec:
    """Given the cosine of incidence, which must be above the critical angle's."""
    return incident * eta + normal * (eta * cosine - sqrt(transmitted_cosine_squared(cosine, eta)))


def faceforward(normal: Vec, incident: Vec, reference: Vec | None = None) -> Vec:
    return select(dot(normal if reference is None else reference, incident) < 0, normal, -normal)


def fresnel(cosine: Float, eta: Float) -> Float:
    """Fresnel reflectance of a dielectric, for unpolarised light."""
    incident = abs(cosine)
    squared = transmitted_cosine_squared(incident, eta)
    transmitted = sqrt(squared)
    perpendicular = (eta * incident - transmitted) / (eta * incident + transmitted)
    parallel = (incident - eta * transmitted) / (incident + eta * transmitted)
    return select(squared <= 0, 1.0, 0.5 * (perpendicular**2 + parallel**2))


def schlick(cosine: Float, f0: Float) -> Float:
    return f0 + (1 - f0) * pow(1 - minimum(abs(cosine), 1.0), 5)


def transmittance(absorption: Float, distance: Float) -> Float:
    return select(absorption == 0, 1.0, exp(-absorption * distance))


def luminance(color: Vec) -> Float:
    return dot(color, Vec(0.2126, 0.7152, 0.0722))
