"""Builds the abstract syntax tree from Lark's parse tree: one method for each rule of the grammar."""

from typing import Any, NamedTuple

from lark import Tree

from vsl.diagnostics import Span
from vsl.front import syntax
from vsl.front.comments import Comments
from vsl.front.layout import PRECEDENCE
from vsl.front.tokens import Token, between, string_value

Parts = list[Any]


class _ArrayType(NamedTuple):
    span: Span
    element: Token
    sizes: tuple[syntax.Size, ...]


class AstBuilder:
    def __init__(self, comments: Comments) -> None:
        self._comments = comments
        self._opening = comments.opening()

    def build(self, root: Tree) -> tuple[syntax.Declaration, ...]:
        """Leaves first and without recursion, since nesting has not been limited yet."""
        trees = [root]
        for tree in trees:
            trees += [child for child in tree.children if isinstance(child, Tree)]
        built: dict[int, Any] = {}
        for tree in reversed(trees):
            parts = [built[id(c)] if isinstance(c, Tree) else c and c.value for c in tree.children]
            built[id(tree)] = getattr(self, tree.data)(parts)
        return built[id(root)]

    def start(self, parts: Parts) -> tuple[Any, ...]:
        return _nodes(parts)

    def broken(self, parts: Parts) -> syntax.Broken:
        return parts[0]

    def import_file(self, parts: Parts) -> syntax.Import:
        return syntax.Import(parts[1].span, string_value(parts[1].text))

    def channel(self, parts: Parts) -> syntax.Channel:
        return syntax.Channel(parts[1], parts[2])

    def constants(self, parts: Parts) -> syntax.Variables:
        return syntax.Variables(_span(parts[:-1]), *_declared(parts[1:]), is_const=True)

    def structure(self, parts: Parts) -> syntax.Structure:
        return syntax.Structure(parts[1], parts[2])

    def material(self, parts: Parts) -> syntax.Material:
        doc = self._comments.before(parts[0].span) or self._opening
        base, opening = (parts[3], parts[4]) if parts[2].kind == ":" else (None, parts[2])
        return syntax.Material(parts[1], _nodes(parts), doc, _inside(opening, parts[-1]), base)

    def parameters(self, parts: Parts) -> syntax.Parameters:
        doc = self._comments.after(parts[-2].span) or self._comments.before(parts[0].span)
        return syntax.Parameters(*_declared(parts[1:]), doc)

    def outputs(self, parts: Parts) -> syntax.Parameters:
        names = (syntax.Declarator(name.span, name, None, ()) for name in parts[2:-1:2])
        return self.parameters([*parts[:2], *names, parts[-1]])._replace(are_outputs=True)

    def members(self, parts: Parts) -> syntax.Variables:
        return self.variables(parts[:-1])

    def shader(self, parts: Parts) -> syntax.Shader:
        *words, body = parts
        return syntax.Shader(Token("NAME", " ".join(word.text for word in words), _span(words)), body)

    def function(self, parts: Parts) -> syntax.Function:
        doc = self._comments.before(parts[0].span)
        result, sizes = _type(parts[0])
        return syntax.Function(result, parts[1], _nodes(parts[1:-1]), parts[-1], doc, sizes)

    def argument(self, parts: Parts) -> syntax.Argument:
        own = _sizes(parts)
        *qualifiers, written, name = parts[: len(parts) - len(own)]
        type, sizes = _type(written)
        return syntax.Argument(type, name, own + sizes, tuple(qualifiers))

    def declarator(self, parts: Parts) -> syntax.Declarator:
        sizes = _sizes(parts)
        return syntax.Declarator(_span(parts), parts[0], _optional(parts, 2 + len(sizes)), sizes)

    def array_type(self, parts: Parts) -> _ArrayType:
        return _ArrayType(_span(parts), parts[0], _sizes(parts))

    def size(self, parts: Parts) -> syntax.Size:
        return syntax.Size(_span(parts), _optional(parts[:-1], 1))

    def block(self, parts: Parts) -> syntax.Block:
        return syntax.Block(_span(parts), _nodes(parts), _inside(parts[0], parts[-1]))

    def ended(self, parts: Parts) -> syntax.Statement:
        return parts[0]

    def variables(self, parts: Parts) -> syntax.Variables:
        return syntax.Variables(_span(parts), *_declared(parts), is_const=False)

    def assignment(self, parts: Parts) -> syntax.Assignment:
        return syntax.Assignment(_span(parts), *parts)

    def increment(self, parts: Parts) -> syntax.Assignment:
        is_prefix = isinstance(parts[0], Token) and parts[0].kind in ("++", "--")
        operator, target = parts if is_prefix else reversed(parts)
        one = Token("NUMBER", "1", operator.span)
        return syntax.Assignment(_span(parts), target, operator, one, gives_old=not is_prefix)

    def evaluation(self, parts: Parts) -> syntax.Statement:
        (only,) = parts
        return only if isinstance(only, syntax.Assignment) else syntax.Evaluation(only.span, only)

    def jump(self, parts: Parts) -> syntax.Jump:
        return syntax.Jump(_span(parts), parts[0].text, _optional(parts, 1))

    def branch(self, parts: Parts) -> syntax.Branch:
        return syntax.Branch(_span(parts[:4]), parts[2], parts[4], _optional(parts, 6))

    def while_loop(self, parts: Parts) -> syntax.Loop:
        return syntax.Loop(_span(parts[:-1]), None, parts[2], (), parts[-1])

    def do_loop(self, parts: Parts) -> syntax.Loop:
        return syntax.Loop(parts[0].span, None, parts[4], (), parts[1], tests_last=True)

    def switch(self, parts: Parts) -> syntax.Switch:
        return syntax.Switch(_span(parts[:4]), parts[2], parts[4])

    def label(self, parts: Parts) -> syntax.Label:
        return syntax.Label(_span(parts), _optional(parts[:-1], 1))

    def for_loop(self, parts: Parts) -> syntax.Loop:
        return syntax.Loop(_span(parts[:-1]), parts[2], parts[4], parts[6], parts[-1])

    def steps(self, parts: Parts) -> tuple[syntax.Statement, ...]:
        return _nodes(parts)

    def conditional(self, parts: Parts) -> syntax.Conditional:
        return syntax.Conditional(_span(parts), *parts[::2])

    def chain(self, parts: Parts) -> syntax.Expression:
        """Operator precedence parsing, by the shunting-yard algorithm."""
        stack = parts[:1]
        for at in range(1, len(parts) + 1, 2):
            level = PRECEDENCE[parts[at].kind] if at < len(parts) else -1
            while len(stack) > 1 and PRECEDENCE[stack[-2].kind] >= level:
                stack[-3:] = [syntax.Binary(_span(stack[-3:]), *stack[-3:])]
            stack += parts[at : at + 2]
        return stack[0]

    def unary(self, parts: Parts) -> syntax.Unary:
        return syntax.Unary(_span(parts), *parts)

    def atom(self, parts: Parts) -> Token:
        return parts[0]

    def group(self, parts: Parts) -> syntax.Group:
        return syntax.Group(_span(parts), tuple(parts[1:-1:2]))

    def call(self, parts: Parts) -> syntax.Call:
        name, sizes = _type(parts[0])
        return syntax.Call(_span(parts), name, tuple(parts[2:-1:2]), sizes)

    def member(self, parts: Parts) -> syntax.Member:
        return syntax.Member(_span(parts), parts[0], parts[2])

    def method(self, parts: Parts) -> syntax.Member:
        return syntax.Member(_span(parts), parts[0], parts[2], is_call=True)

    def index(self, parts: Parts) -> syntax.Subscript:
        return syntax.Subscript(_span(parts), parts[0], parts[2])


def _span(parts: Parts) -> Any:
    return between(parts[0].span, parts[-1].span)


def _inside(opening: Token, closing: Token) -> Span:
    """A brace that is still open at the end of the file takes in the blank lines there."""
    source, is_at_end = opening.span.source, closing.span.start == closing.span.end
    return source.span(opening.span.end, len(source.text) if is_at_end else closing.span.start)


def _nodes(parts: Parts) -> tuple[Any, ...]:
    return tuple(part for part in parts if not isinstance(part, Token))


def _sizes(parts: Parts) -> tuple[syntax.Size, ...]:
    return tuple(part for part in parts if isinstance(part, syntax.Size))


def _type(written: Token | _ArrayType) -> tuple[Token, tuple[syntax.Size, ...]]:
    return (written, ()) if isinstance(written, Token) else (written.element, written.sizes)


def _declared(parts: Parts) -> tuple[Token, tuple[syntax.Declarator, ...]]:
    """From a type and its declarators. Each takes on the type's sizes."""
    type, sizes = _type(parts[0])
    return type, tuple(each._replace(sizes=each.sizes + sizes) for each in _nodes(parts[1:]))


def _optional(parts: Parts, at: int) -> Any:
    return parts[at] if at < len(parts) else None
