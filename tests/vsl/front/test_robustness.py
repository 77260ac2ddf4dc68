import random
import re
from pathlib import Path

import pytest

from tests.fuzz.mutation import damaged_text
from tests.fuzz.seeds import vsl_texts
from tests.vsl.front.helpers import errors, load, material
from vsl import limits
from vsl.analysis import prune, uses, warnings
from vsl.diagnostics import Source
from vsl.front import check_library

STOCK = Path(__file__).parents[3] / "materials"


def analyse(library):
    found = warnings(library)
    for each in library.materials.values():
        for shader in each.shaders.values():
            assert uses(prune(shader, uses(shader).writes)).writes == uses(shader).writes
    return found


def fuzz(seed, cases):
    rng = random.Random(seed)
    for _ in range(cases):
        text = damaged_text(rng.choice(vsl_texts()), rng)
        library, found = check_library([Source("t.vsl", text)], STOCK)
        for diagnostic in found + analyse(library):
            assert re.match(r".*\.vsl:\d+:\d+: (error|warning): ", str(diagnostic)), text
            assert not re.search(r"\b(END|BROKEN|EOF|NAME|NUMBER|LBRACE|RPAR|__ANON)", diagnostic.message), (
                text
            )


@pytest.mark.parametrize("seed", range(4))
def test_damaged_programs_get_located_errors(seed):
    fuzz(seed, 250)


def call_chain(length):
    functions = "".join(f"float f{n + 1}() {{ return f{n}() + f{n}() }}\n" for n in range(length))
    return material(f"Surface:Eta = f{length}()", "float f0() { return Surface:Roughness }\n" + functions)


def long_sum(terms):
    return material("Surface:Eta = " + " + ".join(["Surface:Roughness"] * terms))


def else_ifs(length):
    return material(
        " else ".join(f"if (Surface:Roughness < {n}) {{ Surface:Eta = {n} }}" for n in range(length))
    )


def many_lines(lines):
    steps = "".join(f"float x{n + 1} = x{n} * 2\n" for n in range(lines))
    return material(f"float x0 = Surface:Roughness\n{steps}Surface:Eta = x{lines}")


@pytest.mark.parametrize(
    ("make", "size"), [(call_chain, 150), (long_sum, 590), (else_ifs, 590), (many_lines, 2000)]
)
def test_large_programs_work(make, size):
    (shader,) = load(make(size)).materials["M"].shaders.values()
    assert uses(prune(shader, {"Surface:Eta"})).reads == {"Surface:Roughness"}


@pytest.mark.parametrize(
    "text",
    [
        call_chain(300),
        long_sum(5000),
        else_ifs(1000),
        material("Surface:Eta = " + "- " * 5000 + "1"),
        material("Surface:Color" + ".xyz" * 5000 + " = 1"),
        material("if (true) " * 1000 + "return"),
        material("Surface:Eta = " + "(" * 5000 + "1" + ")" * 5000),
        "const float k0 = 1\n" + "".join(f"const float k{n + 1} = -k{n}\n" for n in range(1000)),
        " " * (limits.LARGEST_FILE + 1),
    ],
    ids=range(9),
)
def test_excess_is_one_error(text):
    library, (error,) = check_library([Source("t.vsl", text)])
    assert "than the limit of" in error.message
    analyse(library)


@pytest.mark.parametrize("line", ["x = 1\n", "= 1;\n"])
def test_errors_are_limited(line):
    found = errors(material(line * 1000))
    assert len(found) == limits.MOST_ERRORS + 1
    assert found[-1].message == "there are more errors; only 100 are shown"
