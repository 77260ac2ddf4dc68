import sys

import pytest

from benchmarks.spd import povray_trace_seconds
from benchmarks.timing import best_of, geometric_mean, run


def test_measures_take_turns_and_keep_their_least():
    values = iter([3, 10, 1, 30, 2, 20])
    assert best_of(3, lambda: next(values), lambda: next(values)) == [1, 10]


def test_geometric_mean():
    assert geometric_mean([2, 8]) == pytest.approx(4)


def test_a_run_gives_its_output_and_a_failure_ends_the_benchmark(tmp_path):
    assert run([sys.executable, "-c", "print(6 * 7)"], tmp_path).output == "42\n"
    with pytest.raises(SystemExit, match="status 3"):
        run([sys.executable, "-c", "raise SystemExit(3)"], tmp_path)


def test_trace_time_is_told_from_parse_time():
    assert (
        povray_trace_seconds("Parse Time: 0 hours (0.5 seconds)\nTrace Time: 0 hours (1.25 seconds)") == 1.25
    )
