"""glTF 2.0 and GLB: the default scene, in its rest pose."""

from pipeline.assets.gltf.meshes import read

__all__ = ["read"]
