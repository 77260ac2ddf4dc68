"""The program that a GPU would get: run on the emulated device, and built by NVIDIA's tools.

One scene has each kind of feature. `python -m benchmarks.gpu --emulate` does the same for every example.
"""

import re
from pathlib import Path

import numpy as np
import pytest

from benchmarks.gpu import assemble
from pipeline import load
from pipeline.rendering.entry import post_process
from pipeline.rendering.gpu.cubin import frame_sizes
from pipeline.rendering.gpu.driver import MOST_REGISTERS
from pipeline.rendering.gpu.gpu_renderer import GpuRenderer
from pipeline.rendering.gpu.stack import stack_bound
from pipeline.rendering.recording import Recording
from pipeline.rendering.renderer import Renderer
from pipeline.scheduler import kernel_dispatch
from pipeline.scheduler.recursion import CAST
from pipeline.scheduler.runaway import MOST_NESTED_ON_GPU
from pipeline.scheduler.spawning import TRACE
from vsl.lanes.ir import Calls
from vsl.lanes.linking import KERNEL, LinkedProgram

SCENE = Path(__file__).with_name("every_feature.toml")
RECORDING = Recording(("Surface:Normal", "Surface:ObjectId", "Surface:Color", "Diagnostic:Rays"))


@pytest.fixture(scope="module")
def renderer(emulated):
    return GpuRenderer(load(SCENE), RECORDING)


def test_the_picture_the_channels_and_the_rays_are_the_cpus(renderer):
    mode = renderer.mode
    assert all([mode.media, mode.capture, mode.caustics, mode.sampling, mode.opacity, mode.scattering_media])
    gpu, cpu = (
        post_process(each, each.render_window(), 0) for each in (renderer, Renderer(load(SCENE), RECORDING))
    )
    assert set(cpu.channels["Surface:ObjectId"].flat) >= {0, 1, 2, 4, 5, 6, 7, 8}
    assert gpu.rays == cpu.rays
    np.testing.assert_allclose(gpu.image, cpu.image, rtol=1e-5, atol=1e-5)
    for name, pixels in cpu.channels.items():
        np.testing.assert_allclose(gpu.channels[name], pixels, rtol=1e-5, atol=1e-5)


def test_the_ptx_needs_nothing_from_outside_and_rounds_as_the_cpu_does(renderer):
    ptx = renderer.linked_program()[0].ptx()
    assert "fma.rn.f32" in ptx and "div.rn.f32" in ptx
    # Without .rn, the driver may fuse a product into a sum.
    assert not re.findall(r"\.extern|\.approx|\.ftz|div\.full|(?:add|sub|mul)\.f32", ptx)


def test_it_assembles_and_links_within_bounds(renderer, nvidia_tools):
    program, levels = renderer.linked_program()
    assembled = assemble(program.ptx())
    frames = frame_sizes(assembled.cubin)
    assert assembled.registers <= MOST_REGISTERS
    assert {name: frames[name] for name in program.calls} == {
        name: assembled.frames[name] for name in program.calls
    }
    # The bound must see the way back to `trace` through the shader that casts.
    (veil,) = (name for name in program.table if "Veil_surface_finishing" in name)
    assert stack_bound(program, frames | {veil: 1 << 20}, levels) > levels << 20
    assert levels > 2 * 8 and stack_bound(program, frames, levels) <= 96 << 10


def test_the_stack_bound_of_a_small_call_graph():
    """A level is longest through `dispatch` and a shader that casts, which `light` cannot run."""
    shader = kernel_dispatch.KERNEL.prototype
    functions = {
        "entry": (2, (), {TRACE.prototype}),
        "trace": (100, TRACE.prototype, {"cast", "dispatch", "light", "walk"}),
        "cast": (30, CAST.prototype, {TRACE.prototype}),
        "dispatch": (7, (), {shader}),
        "light": (400, (), {"dispatch"}),
        "walk": (20, (), {"walk"}),
        "plain": (900, shader, set()),
        "casting": (50, ("", "Pointer", *shader[2:]), {CAST.prototype}),
    }
    calls = {name: Calls(prototype, frozenset(to)) for name, (_, prototype, to) in functions.items()}
    frames = {KERNEL: 1} | {name: size for name, (size, *_) in functions.items()}
    program = LinkedProgram("", "entry", ("trace", "cast", "plain", "casting"), calls)
    margin, level, deepest = 1024, 100 + 7 + 50 + 30, 100 + 20 * MOST_NESTED_ON_GPU
    assert stack_bound(program, frames, 7) == 1 + 2 + 7 * level + deepest + margin
