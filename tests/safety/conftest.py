from pathlib import Path

import pytest

from tests.safety.commands import BALL


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, which holds ball.toml."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ball.toml").write_text(BALL)
    return tmp_path
