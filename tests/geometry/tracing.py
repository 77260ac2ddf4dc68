"""Runs the geometry's routines over NumPy arrays of rays."""

from types import SimpleNamespace

import numpy as np

from pipeline.geometry import Bvh, closest, describe, lift_shadows, occluded, touching
from pipeline.geometry.packets import EVERY_DETAIL, Hint, Ignored, Rays, SurfacePoint
from vsl.lanes import Array, Int, Record, VaryingBool, VaryingInt, count, routine


class Job(Record):
    rays: Array[Rays]
    points: Array[SurfacePoint]
    mask: VaryingBool
    ignored: VaryingInt
    blocked: VaryingBool
    crossed: VaryingBool


@routine
def _run(bvh: Bvh, jobs: Array[Job], total: Int, hint: Hint, *, query, features) -> None:
    for index in count(0, total):
        job = jobs[index]
        rays = job.rays[0]
        if query == "occluded":
            job.blocked, job.crossed = occluded(bvh, rays, job.mask, hint, features=features)
        elif query == "touching":
            ignored = Ignored.on_stack()
            ignored.only(job.ignored)
            touching(bvh, rays, job.mask, ignored, features=features)
        else:
            closest(bvh, rays, job.mask, features=features)
        if query != "occluded":
            details = EVERY_DETAIL if query == "details" else 0
            # All details or none are wanted, so any table by binding will do.
            describe(
                bvh, rays, job.points[0], job.mask, details, bvh.opaque, features=features, details=details
            )
        if query == "details" and features.smooth:
            lift_shadows(bvh, rays, job.points[0], job.mask & (rays.primitive >= 0), features=features)


def unit(vectors):
    vectors = np.asarray(vectors, float)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def cast(geometry, origins, directions, query="closest", farthest=np.inf, mask=True, ignored=0, hint=None):
    """Every field of the rays, their surface points and their jobs, with a row for each ray."""
    origins, directions = np.broadcast_arrays(np.atleast_2d(origins), np.atleast_2d(directions))
    size = len(origins)
    packets = -(-size // 16)
    rays, points, jobs = Rays.allocate(packets), SurfacePoint.allocate(packets), Job.allocate(packets)

    def pack(values, *shape):
        padded = np.zeros((packets * 16, *shape))
        padded[:size] = values
        return np.moveaxis(padded.reshape(packets, 16, *shape), 1, -1)

    rays["origin"], rays["direction"] = pack(origins, 3), pack(directions, 3)
    rays["distance"], rays["primitive"] = pack(farthest), 12345678
    jobs["mask"], jobs["ignored"] = -pack(mask), pack(ignored)
    for field, array in (("rays", rays), ("points", points)):
        jobs[field] = array.ctypes.data + array.itemsize * np.arange(packets)
    hints = Hint.allocate() if hint is None else hint
    _run.native(query=query, features=geometry.features)(geometry.address, jobs, packets, hints)
    fields = {
        name: np.moveaxis(array[name], -1, 1).reshape(packets * 16, *array[name].shape[1:-1])[:size]
        for array in (rays, points, jobs)
        for name in array.dtype.names
        if array[name].ndim > 1
    }
    return SimpleNamespace(**fields, hit=(fields["primitive"] >= 0) & (fields["mask"] != 0))


def leave(geometry, hits, directions, side=1, **options):
    """Casts on from each hit, starting on the ray's own side of the surface, or with -1 on the other."""
    origins = hits.position + hits.geometric_normal * (side * hits.ray_offset[:, None])
    return cast(geometry, origins, directions, mask=hits.hit, **options)


def bundles(rng, packets, reach, spread):
    """Packets of rays that start around the origin and aim near it, each as tight as `spread`."""
    starts = rng.normal(size=(packets, 1, 3)) * 2 * reach
    aims = unit(rng.normal(size=(packets, 1, 3)) * reach / 2 - starts)
    origins = starts + rng.normal(size=(packets, 16, 3)) * spread * reach
    directions = unit(aims + rng.normal(size=(packets, 16, 3)) * spread)
    return origins.reshape(-1, 3).astype(np.float32), directions.reshape(-1, 3).astype(np.float32)


def globe(rings):
    """The vertices and faces of a closed mesh on the unit sphere."""
    latitude, longitude = np.meshgrid(
        np.linspace(0, np.pi, rings + 1), np.arange(2 * rings) * np.pi / rings, indexing="ij"
    )
    across = np.sin(latitude).round(15)
    vertices = np.stack([across * np.cos(longitude), np.cos(latitude), across * np.sin(longitude)], -1)
    grid = np.arange(latitude.size).reshape(latitude.shape)
    a, b = grid, np.roll(grid, -1, axis=1)
    upper, lower = np.stack([a[1:-1], b[1:-1], a[2:]], -1), np.stack([b[:-2], b[1:-1], a[1:-1]], -1)
    return vertices.reshape(-1, 3), np.concatenate([upper, lower]).reshape(-1, 3)
