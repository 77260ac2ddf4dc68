"""Scenes that are made up around something: a model to look at, or a material to try."""
