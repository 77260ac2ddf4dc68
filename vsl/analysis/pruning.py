"""Dead code elimination: copies a shader without the statements that are not live."""

from collections.abc import Hashable, Iterator, Set
from dataclasses import replace

from vsl import tree
from vsl.analysis.liveness import DECLARED, RESULT, STORE, Liveness
from vsl.analysis.walk import operands
from vsl.types import Type


def prune(
    shader: tree.Shader, live: Set[str], keep_prints: bool = True, keep_effects: bool = True
) -> tree.Shader:
    """Keeps what leads to a write of a `live` channel, to `trace` or `default`, or to an endless loop.

    `keep_effects` keeps calls of `random` whose values go unused, so that later calls draw the same
    numbers. What `default()` or a traced ray goes on to read has to be in `live`.
    """
    copier = _Copier(Liveness(shader, live, keep_prints, keep_effects).solve())
    return replace(shader, body=copier.block(shader.body))


class _Copier:
    def __init__(self, needed: set[Hashable]) -> None:
        self._needed = needed
        self._functions: dict[tree.Function, tree.Function] = {}

    def block(self, block: tree.Block) -> tree.Block:
        return tuple([copy for statement in block for copy in self._statement(statement)])

    def _statement(self, node: tree.Statement) -> Iterator[tree.Statement]:
        if node not in self._needed:
            if isinstance(node, tree.Declare) and (DECLARED, node.local) in self._needed:
                yield replace(node, value=tree.zero(node.span, node.local.type))
            return
        copy = self._expression
        match node:
            case tree.Declare():
                yield replace(node, value=copy(node.value))
            case tree.Assign() if (STORE, node) in self._needed:
                part = copy(node.part) if isinstance(node.part, tree.Expression) else node.part
                yield replace(node, part=part, value=copy(node.value))
            case tree.Print() if (STORE, node) in self._needed:
                yield replace(
                    node, items=tuple(item if isinstance(item, str) else copy(item) for item in node.items)
                )
            case tree.Assign() | tree.Evaluate() | tree.Print():
                yield from [tree.Evaluate(node.span, copy(e)) for e in operands(node) if e in self._needed]
            case tree.If():
                yield tree.If(
                    node.span, copy(node.condition), self.block(node.then), self.block(node.otherwise)
                )
            case tree.Loop():
                yield tree.Loop(node.span, copy(node.condition), self.block(node.body), self.block(node.step))
            case tree.Return(value=tree.Expression() as value):
                yield replace(node, value=copy(value))
            case _:
                yield node

    def _expression(self, node: tree.Expression) -> tree.Expression:
        if node not in self._needed and node.type is not Type.TEXTURE:
            return tree.zero(node.span, node.type)
        parts = tuple([self._expression(operand) for operand in operands(node)])
        if parts == operands(node) and not isinstance(node, tree.Call):
            return node
        match node:
            case tree.Binary():
                return replace(node, left=parts[0], right=parts[1])
            case tree.Convert() | tree.Swizzle() | tree.Unary():
                return replace(node, operand=parts[0])
            case tree.Call():
                return replace(node, function=self._function(node.function), arguments=parts)
            case tree.BuiltinCall():
                return replace(node, arguments=parts)
            case tree.Vector():
                return replace(node, parts=parts)
            case tree.Index():
                return replace(node, operand=parts[0], index=parts[1])
            case tree.Conditional():
                return tree.Conditional(node.span, node.type, *parts)
        return node

    def _function(self, function: tree.Function) -> tree.Function:
        if function not in self._functions:
            body = self.block(function.body)
            if function.result is not Type.VOID and (RESULT, function) not in self._needed:
                body += (tree.Return(function.span, tree.zero(function.span, function.result)),)
            self._functions[function] = replace(function, body=body)
        return self._functions[function]
