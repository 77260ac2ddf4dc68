import pytest

from tests.fuzz.kinds import KINDS, run_case

CASES = {
    "vsl": 300,
    "nff": 150,
    "mesh": 200,
    "scene-text": 20,
    "scene-values": 25,
    "shader": 8,
    "compiler": 8,
}


@pytest.mark.parametrize("kind", KINDS)
def test_cases_are_accepted_or_refused(kind, tmp_path):
    accepted = [run_case(kind, number, tmp_path) for number in range(CASES[kind])]
    assert any(accepted)
