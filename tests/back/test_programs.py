"""Generated programs, compiled and interpreted. Every bit must agree."""

import random

import numpy as np
import pytest

from tests.reference.interpreter import Interpreter
from tests.reference.programs import CHANNELS, random_channels, random_program
from tests.reference.shaders import only_shader
from vsl.analysis import prune
from vsl.back.standalone import StandaloneShader
from vsl.lanes import compiling_for, host_target

# Two whole packets and part of a third.
SAMPLES = 37


def interpreted(shader, inputs):
    rows = [{name: values[sample] for name, values in inputs.items()} for sample in range(SAMPLES)]
    for row in rows:
        Interpreter(row).run(shader)
    return {name: [row[name] for row in rows] for name in inputs}


def check(seed, live=CHANNELS):
    text, inputs = random_program(seed), random_channels(seed, SAMPLES)
    shader = only_shader(text)
    pruned = shader if live is CHANNELS else prune(shader, set(live))
    compiled, expected = inputs | StandaloneShader(pruned)(SAMPLES, inputs), interpreted(shader, inputs)
    for name in live:
        np.testing.assert_array_equal(compiled[name], expected[name], f"{name} in\n{text}")


@pytest.mark.parametrize("seed", range(20))
def test_compiled_equals_interpreted(seed):
    check(seed)


@pytest.mark.parametrize("seed", range(20, 26))
def test_without_the_optimiser(seed):
    with compiling_for(host_target()._replace(optimize=False)):
        check(seed)


@pytest.mark.parametrize("seed", range(26, 34))
def test_with_shared_functions_out_of_line(seed, monkeypatch):
    monkeypatch.setattr("vsl.back.survey._LARGEST_INLINE", 0)
    check(seed)


@pytest.mark.parametrize("seed", range(34, 50))
def test_pruning_keeps_the_live_channels(seed):
    check(seed, live=random.Random(seed).sample(list(CHANNELS), 2))


@pytest.mark.parametrize("seed", range(58, 70))
def test_with_blocks_cut_into_functions(seed, monkeypatch):
    monkeypatch.setattr("vsl.back.pieces._LARGEST_WHOLE", 0)
    monkeypatch.setattr("vsl.back.pieces._LARGEST_PIECE", 4 ** (seed % 4 + 1))
    check(seed)


@pytest.mark.parametrize("seed", range(50, 58))
def test_with_blocks_cut_short(seed, monkeypatch):
    monkeypatch.setattr("vsl.lanes.splitting._FIRST_CUT", 0)
    monkeypatch.setattr("vsl.lanes.splitting._LONGEST_BLOCK", 1)
    check(seed)
