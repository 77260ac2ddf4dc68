"""Taking the panorama of each reflection probe."""

import numpy as np

from pipeline.bake.errands import Errand
from pipeline.bake.region import Region
from pipeline.bake.sender import Sender, packed
from pipeline.baked.panorama import corner_directions
from pipeline.baked.reflection_probes import Probes
from vsl.lanes import (
    address,
)


def bake_reflection_probes(sender: Sender, region: Region) -> None:
    settings = sender.scene.bake
    positions = packed(settings.probes or [region.clearing])
    directions = corner_directions(settings.probe_size)
    pixels, record = np.empty((len(positions), *directions.shape), np.float32), Probes.allocate()
    for position, panorama in zip(positions, pixels, strict=True):
        panorama[:] = sender.sightings(Errand.LOOK, position, directions)["light"]
    record[0] = len(positions), settings.probe_size, address(positions), address(pixels)
    sender.publish("reflection_probes", record, positions, pixels)
