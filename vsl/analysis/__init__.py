"""What shaders read and write, which of their statements matter, and what looks like a mistake."""

from vsl.analysis.dependencies import Uses, uses
from vsl.analysis.pruning import prune
from vsl.analysis.suspects import warnings

__all__ = ["Uses", "prune", "uses", "warnings"]
