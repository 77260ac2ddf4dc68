"""Taking the picture that the screen lookups read."""

import numpy as np

from pipeline.bake.errands import Errand
from pipeline.bake.region import view_directions
from pipeline.bake.sender import Sender, planes_of
from pipeline.baked.screen import Screen
from vsl.lanes import (
    address,
)


def bake_screen(sender: Sender) -> None:
    camera, size = sender.scene.camera, sender.scene.render.size
    across, down = (max(round(side * sender.scene.bake.screen_size / max(size)), 1) for side in size)
    eye = np.array(camera.position, np.float32)
    directions = view_directions(camera, size, across, down).reshape(-1, 3)
    chunks = sender.send(
        Errand.VIEW,
        len(directions),
        lambda rays: (eye, directions[rays]),
        lambda _, seen: np.hstack([seen["light"], planes_of(seen, eye)]),
    )
    pixels, record = np.concatenate(chunks), Screen.allocate()
    record[0] = across, down, address(pixels)
    sender.publish("screen", record, pixels)
