"""Has Lark make the parser's tables, which takes longer than compiling a small scene's shaders does.

python -m vsl.front.lalr_generator
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import lark
from lark.grammar import Rule
from lark.parsers.lalr_analysis import Shift

from vsl.front.lalr import TABLES, Production


def _production(rule: Rule) -> Production:
    name, options = str(rule.origin.name), rule.options
    return Production(
        name,
        len(rule.expansion),
        None if name.startswith("_") else rule.alias or name,
        bool(options.expand1 and not rule.alias),
        tuple(place for place, is_empty in enumerate(options.empty_indices) if is_empty),
    )


def tables() -> str:
    """Rules are sorted, and states numbered as they are reached, since Lark's order changes between runs."""
    text = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    grammar = lark.Lark(text, parser="lalr", lexer="basic", keep_all_tokens=True)
    table = grammar.parse_interactive("").parser_state.parse_conf.parse_table
    kinds = {"$END": "EOF"} | {terminal.name: terminal.pattern.value for terminal in grammar.terminals}
    productions = sorted({_production(rule) for rule in grammar.rules}, key=repr)
    names = {production.name for production in productions}
    reached, states = [table.start_states["start"], table.end_states["start"]], []
    for state in reached:
        actions, gotos = defaultdict[int, list[str]](list), {}
        for symbol, (action, target) in sorted(table.states[state].items(), key=lambda pair: pair[0]):
            if action is Shift and target not in reached:
                reached.append(target)
            number = reached.index(target) if action is Shift else ~productions.index(_production(target))
            if symbol in names:
                gotos[symbol] = number
            else:
                actions[number].append(kinds.get(symbol, symbol))
        states.append([{number: " ".join(symbols) for number, symbols in actions.items()}, gotos])
    return f"[[\n{_rows(productions)}\n], [\n{_rows(states)}\n]]\n"


def _rows(rows: list[Any]) -> str:
    return ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)


if __name__ == "__main__":
    TABLES.write_text(tables(), encoding="utf-8")
