"""Whatever happens to the disk or the process, the picture is right or the earlier one is whole."""

import os
import resource
import shutil
import signal

import numpy as np
import pytest

from pipeline import render
from tests.fuzz.seeds import MTL, NFF, OBJ
from tests.safety.commands import finish, run, start
from tests.support import EXAMPLES


def test_renders_share_a_cold_cache_and_mend_a_damaged_one(folder, monkeypatch):
    expected = render("ball.toml").image
    monkeypatch.setenv("CHANNELRAY_CACHE", "cache")
    together = [start("render", "ball.toml", "-o", name) for name in ("a.npy", "b.npy")]
    assert list(map(finish, together)) == [(0, "")] * 2
    entries = sorted((folder / "cache").iterdir())
    assert len(entries) > 10
    for number, entry in enumerate(entries):
        data = entry.read_bytes()
        flipped = data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]
        entry.write_bytes(
            [b"", data[: len(data) // 2], flipped, entries[number - 1].read_bytes()][number % 4]
        )
    assert run("render", "ball.toml", "-o", "c.npy") == (0, "")
    for name in "abc":
        np.testing.assert_array_equal(np.load(f"{name}.npy"), expected)


def test_a_cache_that_cannot_be_written(folder, monkeypatch):
    """No folder can be made below a file, even by root."""
    monkeypatch.setenv("CHANNELRAY_CACHE", "ball.toml/cache")
    assert run("render", "ball.toml") == (0, "")
    assert sorted(os.listdir()) == ["ball.png", "ball.toml"]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".exr", ".pfm", ".npy"])
@pytest.mark.parametrize("room", [0, 400])
def test_a_full_disk(folder, suffix, room):
    output = folder / f"out{suffix}"
    output.write_text("earlier")
    words = ("render", "ball.toml", "-o", output.name, "--size", "200x150")
    status, messages = run(*words, limits={resource.RLIMIT_FSIZE: room})
    assert status == 1
    assert f"error: cannot write '{output.name}'" in messages
    assert output.read_text() == "earlier"
    assert sorted(os.listdir()) == ["ball.toml", output.name]


def test_a_kill_in_mid_write(folder):
    """The kernel kills the process at the moment that the file passes its limit."""
    (folder / "out.npy").write_text("earlier")
    prelude = "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)"
    limits = {resource.RLIMIT_FSIZE: 5 << 20, resource.RLIMIT_CORE: 0}
    status, _ = run(
        "render", "ball.toml", "-o", "out.npy", "--size", "800x600", limits=limits, prelude=prelude
    )
    assert status == -signal.SIGXFSZ
    assert (folder / "out.npy").read_text() == "earlier"


def test_windows_text_in_an_odd_folder(tmp_path):
    plain, odd = tmp_path / "plain", tmp_path / "scènes de l'été #1"
    plain.mkdir()
    for name in ("corridor.toml", "corridor.vsl"):
        shutil.copy(EXAMPLES / name, plain)
    for name, text in {"a.nff": NFF, "model.obj": OBJ, "model.mtl": MTL.partition("map_Kd")[0]}.items():
        (plain / name).write_text(text)
    odd.mkdir()
    for file in plain.iterdir():
        (odd / file.name).write_text(file.read_text("utf-8"), encoding="utf-8-sig", newline="\r\n")
    for name in ("corridor.toml", "a.nff", "model.obj"):
        first, second = (render(place / name, size=(16, 12), samples=1).image for place in (plain, odd))
        assert np.ptp(first) > 0
        np.testing.assert_array_equal(first, second)
