"""Each ray against each shape, in double precision and in the shape's own space."""

import numpy as np

from pipeline.shapes import Box, Cone, Cylinder, Disc, Mesh, Plane, Rectangle, Sphere


def matrix_of(shape):
    (sx, sy, sz), (cx, cy, cz) = np.sin(np.radians(shape.rotate)), np.cos(np.radians(shape.rotate))
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    about_z = np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]])
    return about_z @ about_y @ about_x @ np.diag(np.broadcast_to(shape.scale, 3))


def nearest(shapes, origins, directions):
    """Distances, object ids (0 for a miss) and outward normals."""
    origins, directions = origins.astype(float), directions.astype(float)
    best, ids, normals = np.full(len(origins), np.inf), np.zeros(len(origins), int), np.zeros_like(origins)
    with np.errstate(all="ignore"):
        for number, shape in enumerate(shapes, 1):
            inward = np.linalg.inv(matrix_of(shape))
            local = (origins - shape.translate) @ inward.T, directions @ inward.T
            for distance, valid, normal in _crossings(shape, *local):
                nearer = valid & (distance > 0) & (distance < best)
                best[nearer], ids[nearer] = distance[nearer], number
                normals[nearer] = np.broadcast_to(normal @ inward, origins.shape)[nearer]
        return best, ids, normals / np.linalg.norm(normals, axis=1, keepdims=True)


def _dot(a, b):
    return (a * b).sum(axis=-1)


def _roots(a, half_b, c):
    return [(-half_b + sign * np.sqrt(half_b**2 - a * c)) / a for sign in (-1, 1)]


def _plane(point, normal, o, d):
    distance = _dot(point - o, normal) / _dot(d, normal)
    return distance, o + distance[:, None] * d - point


def _disc(center, normal, radius, o, d):
    distance, offset = _plane(center, normal, o, d)
    return distance, _dot(offset, offset) <= radius**2, normal


def _patch(corner, u, v, o, d):
    distance, offset = _plane(corner, np.cross(u, v), o, d)
    return distance, offset @ np.linalg.pinv(np.array([u, v])), np.cross(u, v)


def _crossings(shape, o, d):
    match shape:
        case Sphere():
            o = o - shape.center
            for t in _roots(_dot(d, d), _dot(o, d), _dot(o, o) - shape.radius**2):
                yield t, True, o + t[:, None] * d
        case Plane():
            yield _plane(shape.point, np.array(shape.normal), o, d)[0], True, np.array(shape.normal)
        case Disc():
            yield _disc(shape.center, np.array(shape.normal), shape.radius, o, d)
        case Rectangle():
            t, uv, normal = _patch(shape.corner, shape.u, shape.v, o, d)
            yield t, ((uv >= 0) & (uv <= 1)).all(axis=1), normal
        case Box():
            for corner, sign in ((shape.min, -1), (shape.max, 1)):
                for normal in sign * np.eye(3):
                    t, offset = _plane(corner, normal, o, d)
                    within = (offset + corner >= shape.min) & (offset + corner <= shape.max)
                    yield t, (within | (normal != 0)).all(axis=1), normal
        case Mesh():
            for a, b, c in shape.vertices[shape.faces]:
                t, uv, normal = _patch(a, b - a, c - a, o, d)
                yield t, (uv >= 0).all(axis=1) & (uv.sum(axis=1) <= 1), normal
        case Cone() | Cylinder():
            axis = np.subtract(shape.top, shape.base)
            radius, top_radius = shape.radius, getattr(shape, "top_radius", shape.radius)
            if shape.capped:
                yield _disc(shape.base, -axis, radius, o, d)
                yield _disc(shape.top, axis, top_radius, o, d)
            o, widening = o - shape.base, top_radius - radius
            level, climb = o @ axis / (axis @ axis), d @ axis / (axis @ axis)
            o, d = o - level[:, None] * axis, d - climb[:, None] * axis
            r, dr = radius + widening * level, widening * climb
            for t in _roots(_dot(d, d) - dr**2, _dot(o, d) - r * dr, _dot(o, o) - r**2):
                normal = o + t[:, None] * d - (r + t * dr)[:, None] * widening * axis / (axis @ axis)
                yield t, abs(level + t * climb - 0.5) <= 0.5, normal
