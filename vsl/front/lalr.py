"""The shift-reduce automaton that runs the LALR(1) tables of `grammar.lark`. `lalr_generator` writes them."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

TABLES = Path(__file__).with_name("lalr_tables.json")
_START, _END = 0, 1


class Production(NamedTuple):
    """`method` builds its node. With none, its parts go to the rule around it.

    If it `passes`, a lone part stands for the node. `gaps` are the places of optional parts left out.
    """

    name: str
    length: int
    method: str | None
    passes: bool
    gaps: tuple[int, ...]


class _State(NamedTuple):
    """An action is the state to shift to, or the complement of the number of a production to reduce by."""

    actions: dict[str, int]
    gotos: dict[str, int]


@cache
def _tables() -> tuple[list[Production], list[_State]]:
    stored = tuple[list[Production], list[tuple[dict[int, str], dict[str, int]]]]
    productions, states = msgspec.json.decode(TABLES.read_bytes(), type=stored)
    return productions, [
        _State({kind: action for action, kinds in actions.items() for kind in kinds.split()}, gotos)
        for actions, gotos in states
    ]


class Automaton:
    """`builder` has a method for each rule, which takes a list of its parts and gives anything but a list."""

    def __init__(self, builder: object) -> None:
        self._builder = builder
        self._productions, self._states = _tables()
        self._stack = [_START]
        self.values: list[Any] = []

    def choices(self) -> Collection[str]:
        """LALR may list a token that it refuses after some reductions, as between `do` and its `while`."""
        return self._states[self._stack[-1]].actions

    def acceptable(self) -> set[str]:
        return {kind for kind in self.choices() if self._advance(kind, self._stack.copy(), builds=False)}

    def feed(self, kind: str, value: Any) -> bool:
        """Whether the token fits. After EOF, the first of the `values` is the whole file's."""
        if fits := self._advance(kind, self._stack, builds=True):
            self.values.append(value)
        return fits

    def drop_last(self) -> None:
        del self._stack[-1], self.values[-1]

    def _advance(self, kind: str, stack: list[int], builds: bool) -> bool:
        states, values = self._states, self.values
        while (action := states[stack[-1]].actions.get(kind)) is not None:
            if action >= 0:
                stack.append(action)
                return True
            name, length, _, passes, _ = production = self._productions[~action]
            del stack[len(stack) - length :]
            stack.append(states[stack[-1]].gotos[name])
            # Most reductions only pass a lone operand on.
            if builds and not (passes and length == 1 and type(values[-1]) is not list):
                self._reduce(production)
        return kind == "EOF" and stack[-1] == _END

    def _reduce(self, production: Production) -> None:
        _, length, method, passes, gaps = production
        values, first = self.values, len(self.values) - length
        parts: list[Any] = []
        for value in values[first:]:
            if type(value) is not list:
                parts.append(value)
            elif parts:
                parts += value
            else:
                # A repetition grows in place, so that a long one takes linear time.
                parts = value
        for place in gaps:
            parts.insert(place, None)
        if passes and len(parts) == 1:
            values[first:] = parts
        else:
            values[first:] = [getattr(self._builder, method)(parts) if method else parts]
