"""Seeded fuzzing: `python -m tests.fuzz --cases 100000`. See docs/testing.md."""
