"""Hit records: the primitives that a packet's rays met, and the hit points in those primitives' space."""

from collections.abc import Iterator
from contextlib import nullcontext

from pipeline.geometry.bvh import INHERITED, KIND_MASK, Bvh, CsgStep, Features, Primitive, Vertex
from pipeline.geometry.gather import Gathered
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.instance import InstanceTransform
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import Bool, Int, Record, Variable, Vec, active, each_lane, select, when


def label(records: Gathered, field: str, layout: type[Record] = Primitive) -> Int:
    return records[layout.offsets[field] // 4].as_int()


class HitRecord:
    """For the running lanes, which must all have hit. `met` is the instance, where there is one.

    `index` is each lane's primitive, and 0 in idle lanes. It may be uniform if the part is too.
    """

    def __init__(self, bvh: Bvh, index: Int, features: Features) -> None:
        self._bvh, self._index = bvh, index
        self._kinds = features.surface_kinds
        self._has_instances, self._has_csg = bool(features.instanced_kinds), bool(features.part_kinds)
        self.met = self._primitives = self._gather(index)
        self.tag = label(self.met, "tag")
        self.met_kind = self.tag & KIND_MASK

    def to_local(self, point: Vec, part: Int) -> None:
        """Sets `point` from a place in the world, and looks through instances to their primitives."""
        self.point = self._world_point = point
        self.binding, self.is_cut = label(self.met, "binding"), Bool(False)
        if self._has_instances:
            index, local = Variable(self._index), Variable(point)
            for frame in self._instance():
                index.value, local.value = part, frame.point_in(point)
            self._index, self.point = index.value, local.value
            self._primitives = self._gather(self._index)
            self.tag = label(self._primitives, "tag")
        if self._has_csg:
            self._look_into_parts()

    def _look_into_parts(self) -> None:
        """The face of a CSG part may have a binding and a space of its own."""
        step = label(self._primitives, "owner") & (self.met_kind == PrimitiveKind.INSTANCE).as_int()
        own = label(self._primitives, "binding")
        self.binding = select((step != 0) & (own != INHERITED), own, self.binding)
        self._steps = Gathered.at(self._bvh.csg_steps.pointer, step, CsgStep.dtype.itemsize)
        self.is_cut, self._is_moved = (
            label(self._steps, name, CsgStep) != 0 for name in ("is_cut", "is_moved")
        )
        self._solid_point, local = self.point, Variable(self.point)
        for frame in self._part():
            local.value = frame.point_in(self.point)
        self.point = local.value

    def _gather(self, index: Int) -> Gathered:
        return Gathered.at(self._bvh.primitives.pointer, index, Primitive.dtype.itemsize)

    def instances(self) -> Iterator[tuple[InstanceTransform, Vec]]:
        """Innermost first: a block for the lanes that came through each transform, with the outer point."""
        yield from ((frame, self._solid_point) for frame in self._part())
        yield from ((frame, self._world_point) for frame in self._instance())

    def _part(self) -> Iterator[InstanceTransform]:
        if self._has_csg:
            with when(self._is_moved):
                yield InstanceTransform(self._steps.uncached())

    def _instance(self) -> Iterator[InstanceTransform]:
        if self._has_instances:
            with when(self.met_kind == PrimitiveKind.INSTANCE):
                yield InstanceTransform(self.met.uncached())

    def each_kind(self, only: PrimitiveKind | None = None) -> Iterator[tuple[PrimitiveKind, Gathered]]:
        """A block for the lanes that met each kind, with their primitives' values."""
        for kind in self._kinds if only is None else [only]:
            with when(self.tag & KIND_MASK == kind) if len(self._kinds) > 1 else nullcontext():
                yield kind, self._primitives.uncached()

    def part(self, met: Int) -> Int:
        """Which part of a model each lane is on, from 0. `met` is the index that this was made with."""
        outer, inner = (self._bvh.parts[index] for index in (met, self._index))
        return select(self.met_kind == PrimitiveKind.INSTANCE, outer + inner, outer)

    def vertex_numbers(self) -> list[Int]:
        """The three of each lane's triangle."""
        corners = Gathered.at(self._bvh.corners.pointer, self._index, 12)
        return [corners[corner].as_int() for corner in range(3)]

    def vertices(self) -> list[Gathered]:
        """The numbers are read lane by lane, since that is how they are used."""
        corners = [self._bvh.corners.starting_at(3 * index) for index in self._primitives.indices]
        start, size = self._bvh.vertices.pointer, Vertex.dtype.itemsize
        return [Gathered(start, [each[corner] for each in corners], size) for corner in range(3)]


def prefetch_vertices(bvh: Bvh, rays: Rays) -> None:
    """Each slice would wait for its triangles, and then for their vertices. This way all wait at once."""
    primitives, corners, vertices = bvh.primitives, bvh.corners, bvh.vertices
    for lane in each_lane(active()):
        primitive = rays.lane(lane).primitive
        primitives.address(primitive).prefetch()
        for corner in range(3):
            vertices.address(corners.starting_at(3 * primitive)[corner]).prefetch()


def vertex_field(vertex: Gathered, field: str) -> Vec:
    first = Vertex.offsets[field] // 4
    return Vec(*(vertex[first + part] for part in range(Vertex.dtype[field].shape[0])))
