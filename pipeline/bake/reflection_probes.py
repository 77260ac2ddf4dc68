"""Panoramas of the scene, each taken from one point."""

import numpy as np

from pipeline.bake.errands import Errand
from pipeline.bake.panorama import corner_directions, taps
from pipeline.bake.region import Region
from pipeline.bake.sender import Sender, packed
from vsl.lanes import (
    INFINITY,
    WIDTH,
    Array,
    Bool16,
    Float,
    Int,
    Record,
    Variable,
    Vec,
    Vec16,
    address,
    count,
    length_squared,
    masked,
    routine,
)


class Probes(Record):
    length: Int
    rows: Int
    positions: Array[Vec]
    pixels: Array[Vec]


@routine
def reflection_probe(probes: Probes, mask: Bool16, position: Vec16, direction: Vec16) -> Vec16:
    """What the nearest probe sees."""
    nearest, least = Variable(Int(0), WIDTH), Variable(Float(INFINITY), WIDTH)
    for index in count(0, probes.length):
        distance = length_squared(position - probes.positions[index])
        with masked(distance < least.value):
            nearest.value, least.value = index, distance
    first, light = nearest.value * ((probes.rows + 1) * 2 * probes.rows), Vec.filled(0)
    with masked(mask):
        for place, weight in taps(probes.rows, direction, at_corners=True):
            light += probes.pixels[first + place] * weight
    return light


def bake_reflection_probes(sender: Sender, region: Region) -> None:
    settings = sender.scene.bake
    positions, directions = (
        packed(settings.probes or [region.clearing]),
        corner_directions(settings.probe_size),
    )
    pixels, record = np.empty((len(positions), *directions.shape), np.float32), Probes.allocate()
    for position, panorama in zip(positions, pixels, strict=True):
        panorama[:] = sender.sightings(Errand.LOOK, position, directions)["light"]
    record[0] = len(positions), settings.probe_size, address(positions), address(pixels)
    sender.publish("reflection_probes", record, positions, pixels)
