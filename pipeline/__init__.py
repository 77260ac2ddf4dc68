"""Scenes, geometry, the shader graph, the scheduler, images and the tools around them."""
