"""Mesh files: one reader for each format."""

from pipeline.assets.files import MESH_SUFFIXES, load_mesh
from pipeline.assets.model import Asset

__all__ = ["MESH_SUFFIXES", "Asset", "load_mesh"]
