"""The stock library: VSL files that every scene can use without an include."""

from pathlib import Path

FOLDER = Path(__file__).parent
