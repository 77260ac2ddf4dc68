"""Definite assignment: whether a shader always replaces a channel, and whether it only ever writes 0."""

from functools import cache

from vsl import tree
from vsl.analysis.dependencies import uses
from vsl.analysis.walk import nodes_of, walk, with_callees


def always_replaces(shader: tree.Shader, channel: str) -> bool:
    @cache
    def replaces(block: tree.Block) -> bool:
        for statement in block:
            match statement:
                case tree.Assign(part=None, place=place, value=value) if place.name == channel:
                    return not may_keep(value)
                case tree.Evaluate(expression=tree.Call(function=function, arguments=arguments)):
                    if not any(map(may_keep, arguments)) and replaces(function.body):
                        return True
                case tree.If(condition=condition, then=then, otherwise=otherwise):
                    if not may_keep(condition) and replaces(then) and replaces(otherwise):
                        return True
            if may_keep(statement):
                return False
        return False

    def may_keep(root: tree.Statement | tree.Expression) -> bool:
        return any(
            isinstance(node, tree.Return)
            or (isinstance(node, tree.Read) and node.place.name == channel)
            or (isinstance(node, tree.Call) and channel in uses(node.function).reads)
            for node in walk([root])
        )

    return channel in uses(shader).writes and replaces(shader.body)


def writes_only_zero(shader: tree.Shader, channel: str) -> bool:
    return channel not in uses(shader).writes or all(
        _is_zero(node.value)
        for routine in with_callees([shader])
        for node in nodes_of(routine)
        if isinstance(node, tree.Assign) and node.place.name == channel
    )


def _is_zero(value: tree.Expression) -> bool:
    if isinstance(value, tree.Convert):
        return _is_zero(value.operand)
    return isinstance(value, tree.Literal) and value.value == 0
