"""The cost model: size, effects and exits of each subtree, which decide inlining and if-conversion."""

from collections import Counter
from typing import NamedTuple

from vsl import tree
from vsl.analysis.walk import Node, Routine, nodes_of, operands, with_callees
from vsl.builtins import BUILTINS
from vsl.channels import Channel

# A function larger than this is compiled once, out of line, if it is called from several places.
_LARGEST_INLINE = 120
# Work up to this costs about as much as finding out whether any lane needs it.
_CHEAP = 24
_COSTLY = _CHEAP + 1
# Built-ins that take only a few instructions for each component.
_QUICK_TOPICS = ("Rounding and ranges", "Vectors", "Comparisons")


class Facts(NamedTuple):
    """`size` is about how many operations it emits, and `cost` how many it runs.

    `exits` are the kinds of statement by which it may be left early. `has_effect` covers all that must not
    run under an empty mask. `needs_mask` is for calls, whose functions may write channels and report values.
    """

    size: int = 0
    cost: int = 0
    has_effect: bool = False
    needs_mask: bool = False
    exits: frozenset[type] = frozenset()
    assigned: tuple[tree.Local, ...] = ()

    @property
    def is_cheap(self) -> bool:
        """Whether to if-convert it: to run it under a mask, with no branch around it."""
        return self.cost <= _CHEAP and not self.has_effect and not self.exits


_NOTHING = Facts()


class Survey:
    """Facts about one body and the functions that it reaches, each worked out once."""

    def __init__(self, root: Routine) -> None:
        self._known: dict[Node | tree.Function, Facts] = {}
        reached = [node for routine in with_callees([root]) for node in nodes_of(routine)]
        self._call_sites = Counter(node.function for node in reached if isinstance(node, tree.Call))
        self._assigned = {node.place for node in reached if isinstance(node, tree.Assign)}

    def is_assigned(self, local: tree.Local) -> bool:
        return local in self._assigned

    def is_inlined(self, function: tree.Function) -> bool:
        return self._call_sites[function] <= 1 or self._of_function(function).size <= _LARGEST_INLINE

    def facts(self, *nodes: Node) -> Facts:
        return _together(list(map(self._once, nodes)))

    def _once(self, node: Node) -> Facts:
        if (facts := self._known.get(node)) is None:
            facts = self._known[node] = self._of_node(node)
        return facts

    def _of_function(self, function: tree.Function) -> Facts:
        if function not in self._known:
            self._known[function] = self.facts(*function.body)
        return self._known[function]

    def _of_node(self, node: Node) -> Facts:
        if not (inner := operands(node)):
            return self._own(node)
        parts = [*map(self._once, inner), self._own(node)]
        if isinstance(node, tree.If):
            parts.append(self.facts(*node.then, *node.otherwise))
        elif isinstance(node, tree.Loop):
            inside = self.facts(*node.body, *node.step)
            parts.append(inside._replace(exits=inside.exits & {tree.Return}))
        return _together(parts)

    def _own(self, node: Node) -> Facts:
        match node:
            case tree.Read() | tree.Literal():
                return _NOTHING
            case tree.Call(function=function):
                body = self._of_function(function)
                size = body.size + 1 if self.is_inlined(function) else 8
                return Facts(size, body.cost, body.has_effect, needs_mask=True)
            case tree.BuiltinCall(name=name):
                builtin, size = BUILTINS[name], 2 * max(1, node.type.size)
                is_quick = builtin.topic in _QUICK_TOPICS
                return Facts(
                    size if is_quick else 3 * size, size if is_quick else _COSTLY, builtin.has_effect
                )
            case tree.Assign(place=tree.Local() as local) if local.type.has_array:
                return Facts(2 * node.value.type.size, 2 * node.value.type.size, assigned=(local,))
            case tree.Declare() if node.local.type.has_array:
                return Facts(node.local.type.size, node.local.type.size)
            case tree.Binary(operator="@"):
                return Facts(node.type.size * node.type.length, node.type.size * node.type.length)
            case tree.Assign(place=tree.Local() as local):
                return Facts(1, 1, assigned=(local,))
            case tree.Assign(place=Channel()):
                return Facts(node.value.type.size, node.value.type.size)
            case tree.Break() | tree.Continue() | tree.Return():
                return Facts(2, 2, exits=frozenset([type(node)]))
            case tree.Print() | tree.Loop():
                return Facts(12, _COSTLY, has_effect=True)
            case tree.Binary() | tree.Unary() | tree.Conditional() | tree.Index():
                return Facts(node.type.size, node.type.size)
            case tree.If():
                return Facts(4, 2)
        return Facts(size=isinstance(node, tree.Statement))


def _together(parts: list[Facts]) -> Facts:
    parts = [part for part in parts if part is not _NOTHING]
    if len(parts) <= 1:
        return parts[0] if parts else _NOTHING
    sizes, costs, effects, masks, exits, assigned = zip(*parts, strict=True)
    # In a fixed order, so that the same source gives the same code.
    locals = tuple(dict.fromkeys(local for some in assigned for local in some)) if any(assigned) else ()
    return Facts(sum(sizes), sum(costs), any(effects), any(masks), frozenset().union(*exits), locals)
