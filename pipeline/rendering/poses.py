"""A keyed scene at any time, with one geometry that follows it."""

from msgspec.structs import astuple, replace

from pipeline.geometry import Features, Geometry, build, flatten
from pipeline.io.meshes.mesh_files import MeshMemory, remembering
from pipeline.scene import Scene
from pipeline.scene.keyframing import Timeline
from pipeline.shapes import Csg, Instances, Mesh, Shape

_ROUND, _STRETCHED = (1.0, 1.0, 1.0), (1.0, 2.0, 3.0)


class Poses:
    """Only the geometry that it gave last may be used, since it moves in place where it can."""

    def __init__(self, scene: Scene, threads: int) -> None:
        self.timeline, self._threads = Timeline(scene), threads
        keyed = [owner for owner in self.timeline.curves if owner[0] == "objects" and owner[-1] != "channels"]
        self._moving = sorted({int(owner[1]) for owner in keyed})
        self._curves = [curve for owner in keyed for curve in self.timeline.curves[owner].values()]
        self._features = _features_of_any_frame(self.timeline)._replace(brute_force=bool(keyed))
        self._meshes: MeshMemory = {}
        self._geometry: Geometry | None = None
        self._pose: list[object] = []
        # Whether a model has animations of its own, which bend it and so need a new geometry.
        self._plays = scene.may_play

    @property
    def has_moving_objects(self) -> bool:
        return bool(self._moving)

    def _pose_of(self, scene: Scene) -> list[object]:
        keyed = [curve.at(scene.render.frame, scene.subframe) for curve in self._curves]
        return [*keyed, scene.time if self._plays else None]

    def geometry_of(self, scene: Scene) -> Geometry:
        """For a scene that the timeline gave."""
        if self._geometry is None or self._pose_of(scene) != self._pose:
            with remembering(self._meshes), scene.locating_meshes():
                if self._plays or not (self._geometry and self._geometry.move(scene.objects)):
                    self._geometry = None
                    self._geometry = build(scene.objects, self._threads, self._moving)
            self._plays = any(each.model and each.model.document.animations for each in self._meshes.values())
            if not (self._moving or self._plays):
                self._meshes.clear()
            self._geometry.features = _union(self._geometry.features, self._features)
            self._pose = self._pose_of(scene)
        return self._geometry

    def return_to(self, scene: Scene, geometry: Geometry) -> None:
        """Goes on from a geometry that was built for this scene, and may have moved since."""
        with remembering(self._meshes), scene.locating_meshes():
            if not self._plays:
                geometry.move(scene.objects)
        self._geometry, self._pose = geometry, self._pose_of(scene)


def _features_of_any_frame(timeline: Timeline) -> Features:
    """What the keyed objects may need at some time, so that one compiled traversal serves every frame.

    A stretched solid is an instance and a round one is not; a cone has a cap only where its radius is not 0.
    """
    samples: dict[object, Shape] = {}
    for owner, shape in timeline.poses():
        if isinstance(shape, Shape) and len(owner) == 2 and not isinstance(shape, Mesh | Csg | Instances):
            scales = [shape.scales]
            if "scale" in timeline.curves[owner]:
                is_round = len(set(shape.scales)) == 1 and shape.scales[0] > 0
                scales = [_ROUND] if is_round else [_ROUND, _STRETCHED]
            for scale in scales:
                samples[type(shape), *scale, *map(bool, astuple(shape))] = replace(shape, scale=scale)
    return flatten(list(samples.values())).features if samples else Features(())


def _union(own: Features, others: Features) -> Features:
    return own._replace(
        kinds=tuple(sorted({*own.kinds, *others.kinds})),
        instanced_kinds=tuple(sorted({*own.instanced_kinds, *others.instanced_kinds})),
        brute_force=own.brute_force or others.brute_force,
    )
