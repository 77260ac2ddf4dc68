"""Gives a world its images."""

from collections.abc import Sequence

from pipeline.engine.world import WorldRecord
from pipeline.scene.schema import Scene
from pipeline.textures.records import Texture
from pipeline.textures.uses import TextureUse


def install_images(world: WorldRecord, scene: Scene, uses: Sequence[TextureUse]) -> None:
    environment = scene.environment
    if not uses and environment.image is None:
        world.update(textures=world.keep(Texture.allocate()))
        return
    from pipeline.textures.loading import SceneImages
    from pipeline.textures.panorama import look_around

    images = SceneImages(scene)
    world.update(textures=world.keep(images.table(uses)))
    if environment.image is not None:
        world.update(
            panorama=world.keep(images.panorama(environment.image)),
            panorama_turns=environment.rotation / 360 % 1,
            look_around=look_around.address(),
            background=environment.intensity,
        )
    for pyramid in images.loaded.values():
        world.keep(pyramid.samples)
