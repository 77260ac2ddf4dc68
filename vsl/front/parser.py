"""An LALR parser with panic-mode recovery: after an error it skips that statement and goes on."""

import io
from contextlib import suppress
from functools import cache, lru_cache
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

import lark

from vsl.diagnostics import Source
from vsl.front import syntax
from vsl.front.builder import AstBuilder
from vsl.front.colons import join_channels
from vsl.front.comments import Comments
from vsl.front.layout import close_braces, end_statements
from vsl.front.report import Report
from vsl.front.soft_keywords import mark_soft_keywords
from vsl.front.syntax_errors import explain
from vsl.front.tokens import Token, between, tokenize
from vsl.lanes import cache as disk_cache
from vsl.limits import LARGEST_FILE, MOST_BRACKETS

_NESTING = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_BEFORE_DECLARED_NAME = ("NAME", "const", "param", "struct", ",", "]")


class _Terminal(NamedTuple):
    """All that Lark's parser asks of a token."""

    type: str
    value: Token | syntax.Broken


@cache
def _grammar() -> lark.Lark:
    """The tables are kept on disk, since loading them is several times quicker than making them."""
    text = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    key = disk_cache.digest("grammar", text, lark.__version__)
    if saved := disk_cache.read(key):
        return lark.Lark.load(io.BytesIO(saved))
    grammar = lark.Lark(text, parser="lalr", lexer="basic", keep_all_tokens=True)
    grammar.save(stream := io.BytesIO())
    disk_cache.write(key, stream.getvalue())
    return grammar


@cache
def _terminals() -> dict[str, str]:
    """Lark's names for the kinds of token that it names differently."""
    return {"EOF": "$END"} | {terminal.pattern.value: terminal.name for terminal in _grammar().terminals}


@lru_cache(maxsize=256)
def parse(source: Source) -> syntax.File:
    report = Report()
    declarations: tuple[syntax.Declaration, ...] = (syntax.Broken(source.span(0, 0), ("*",)),)
    if len(source.text) > LARGEST_FILE:
        report.error(f"this file is longer than the limit of {LARGEST_FILE:,} characters", source.path)
        return syntax.File(declarations, tuple(report.diagnostics))
    tokens, comments = tokenize(source)
    if excess := _too_deep(tokens):
        report.error(f"brackets are nested deeper than the limit of {MOST_BRACKETS}", excess.span)
    elif tree := _Parser(_laid_out(tokens, report), report).run():
        declarations = AstBuilder(Comments(source, comments)).build(tree)
    return syntax.File(declarations, tuple(report.diagnostics))


def _laid_out(tokens: list[Token], report: Report) -> list[Token]:
    return join_channels(mark_soft_keywords(end_statements(close_braces(tokens, report))))


def _too_deep(tokens: list[Token]) -> Token | None:
    depth = 0
    for token in tokens:
        depth += _NESTING.get(token.kind, 0)
        if depth > MOST_BRACKETS:
            return token
    return None


class _Parser:
    def __init__(self, tokens: list[Token], report: Report) -> None:
        self._tokens = tokens
        self._report = report
        self._terminals = _terminals()
        self._lark = _grammar().parse_interactive("")

    def run(self) -> lark.Tree | None:
        """Nothing, if the file is beyond repair."""
        at = start = 0
        while not self._report.is_full:
            token = self._tokens[at]
            if token.kind == "END" and self._is_idle_end(at):
                at += 1
                continue
            if "BROKEN" in self._lark.choices():
                start = at
            try:
                tree = self._feed(token.kind, token)
            except lark.UnexpectedToken:
                self._report.add(explain(self._tokens[start : at + 1], self._acceptable()))
                if token.kind in ("EOF", "OPEN_COMMENT"):
                    return None
                at = self._skip(start, at)
                continue
            if token.kind == "EOF":
                return tree
            at += 1
        return None

    def _feed(self, kind: str, value: Token | syntax.Broken) -> lark.Tree | None:
        return self._lark.feed_token(_Terminal(self._terminals.get(kind, kind), value))  # type: ignore[arg-type]

    def _is_idle_end(self, at: int) -> bool:
        """A line end between a header and its `{`, or a needless `;` before `else`."""
        following = self._tokens[at + 1].kind
        if following == "{":
            return self._tokens[at].text != ";" and self._terminals["{"] in self._lark.choices()
        return following == "else" and self._tokens[at - 1].kind in ("}", "END")

    def _acceptable(self) -> set[str]:
        kinds = {name: kind for kind, name in self._terminals.items()}
        return {kinds.get(name, name) for name in self._lark.accepts()}

    def _skip(self, start: int, fault: int) -> int:
        """Puts a Broken node in place of the statement at fault, and says where the next one starts."""
        end = self._statement_end(start, fault)
        skipped = self._tokens[start:end]
        names = tuple(
            token.text
            for previous, token in pairwise(skipped)
            if token.kind in ("NAME", "CHANNEL_NAME") and previous.kind in _BEFORE_DECLARED_NAME
        )
        header = takewhile(lambda token: token.kind != "{", skipped)
        typed_names = tuple(pair for pair in pairwise(header) if pair[0].kind == pair[1].kind == "NAME")
        broken = syntax.Broken(between(skipped[0].span, skipped[-1].span), names, typed_names)
        state = self._lark.parser_state
        while True:
            # LALR may list a token that it refuses after some reductions, as between `do` and its `while`.
            with suppress(lark.UnexpectedToken):
                if "BROKEN" in self._lark.choices():
                    self._feed("BROKEN", broken)
                    return end
            state.state_stack.pop()
            state.value_stack.pop()

    def _statement_end(self, start: int, fault: int) -> int:
        depth = 0
        in_header = self._tokens[start].kind == "for"
        runs_on = ("else", "{", "while") if self._tokens[start].text == "do" else ("else", "{")
        for at in range(fault, len(self._tokens) - 1):
            token, following = self._tokens[at], self._tokens[at + 1].kind
            if token.kind == "}" and depth == 0:
                return max(at, start + 1)
            depth += (token.kind == "{") - (token.kind == "}")
            ends = token.kind == "}" or (token.kind == "END" and not (in_header and token.text == ";"))
            if ends and depth == 0 and following not in runs_on:
                return at + 1
        return len(self._tokens) - 1
