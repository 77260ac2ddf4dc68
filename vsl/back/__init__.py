"""From the typed tree to lanes."""
