"""Works out the value of a node when it is first asked for."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from wavesched.ir.addresses.graph import Node
from wavesched.ir.addresses.values import (
    Array,
    Unknown,
    Value,
    chosen,
    low_bits,
    one_of,
    scaled,
    summed,
    tabulated,
    trailing_zeros,
)

_ON_TABLES: dict[str, Callable[..., Array]] = {
    "mul": np.multiply,
    "mul_hi": lambda a, b: a.astype(np.uint64) * b >> 32,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshl": lambda a, b: a << (b & 31),
    "lshl_64": lambda a, b: a.astype(np.uint64) << (b & 63),
    "lshr": lambda a, b: a >> (b & 31),
    "ashr": lambda a, b: a.astype(np.int32) >> (b & 31).astype(np.int32),
    "min": np.minimum,
    "max": np.maximum,
    "eq": np.equal,
    "lg": np.not_equal,
    "lt": np.less,
    "ge": np.greater_equal,
}
_MOST_FREE_BITS = 8  # of a masked unknown whose values are listed
_LONGEST_RECURRENCE = 64  # nodes
# A loop's trips fall into classes: the first few each have their own, and the rest go round. That
# covers every period that divides the round, and so rings of two, three and four buffers.
_FIRST_TRIPS, _ROUND = 2, 12


class Evaluation:
    def __init__(self, known: dict[Node, Value]) -> None:
        self._values = known
        self._loops: dict[int, int] = {}  # a serial for each loop's unknowns, by header

    def of(self, root: Node) -> Value:
        pending = [root]
        while pending:
            node = pending[-1]
            if node in self._values:
                pending.pop()
            elif missing := [need for need in _needs(node) if need not in self._values]:
                pending += missing
            else:
                is_phi = node.operation == "phi"
                self._values[node] = self._of_phi(node) if is_phi else _value(node, self._values)
        return self._values[root]

    def _of_phi(self, phi: Node) -> Value:
        recurrence = _Recurrence(phi)
        found = recurrence.is_simple and (self._stepping(recurrence) or self._cycling(recurrence))
        return found or Value.of(Unknown(phi.serial, 0, phi.is_uniform))

    def _trips(self, phi: Node, choices: int, role: str) -> Unknown:
        return Unknown(self._loops.setdefault(phi.number, phi.serial), choices, True, role)

    def _stepping(self, recurrence: "_Recurrence") -> Value | None:
        """A value to which each trip adds the same in all lanes."""
        phi = recurrence.phi
        state = {one: Value.of(Unknown(one.serial, 0, one.is_uniform)) for one in recurrence.phis}
        step = summed(recurrence.after_a_trip(state, self._values)[phi], state[phi], -1)
        if step is None or not step.is_uniform:
            return None
        if step.number is not None:
            gained = scaled(Value.of(self._trips(phi, 0, "trips")), step.number)
        elif phi.is_uniform:
            return None  # nothing would be learnt, and it may yet cycle
        else:
            gained = Value.of(Unknown(phi.serial, 0, True))
        return gained and summed(self._values[phi.operands[0]], gained)

    def _cycling(self, recurrence: "_Recurrence") -> Value | None:
        """A value that comes round again, found by running the loop."""
        phi, states = recurrence.phi, [{p: self._values[p.operands[0]] for p in recurrence.phis}]
        while len(states) <= _FIRST_TRIPS + _ROUND:
            state = recurrence.after_a_trip(states[-1], self._values)
            # An unknown that is born in the loop would be another one in each trip.
            unknowns = (unknown for value in state.values() for unknown in value.unknowns)
            if any(unknown.serial in recurrence.serials for unknown in unknowns):
                return None
            for start, old in enumerate(states[: _FIRST_TRIPS + 1]):
                period = len(states) - start
                if not _ROUND % period and all(state[p].equals(old[p]) for p in state):
                    classes = _FIRST_TRIPS + _ROUND
                    trips = (
                        n if n < start else start + (n - start) % period for n in range(classes)
                    )
                    trip = Value.of(self._trips(phi, classes, "class of trip"))
                    return chosen(trip, [states[n][phi] for n in trips])
            states.append(state)
        return None


class _Recurrence:
    """The nodes inside a loop from which one of its phis gets its next value."""

    def __init__(self, phi: Node) -> None:
        self.phi, self.phis, self.is_simple = phi, [], True
        self.inputs: list[Node] = []  # from before the loop
        inside: dict[Node, None] = {}
        pending = [phi]
        while pending and self.is_simple:
            node = pending.pop()
            is_own_phi = node.operation == "phi" and node.number == phi.number
            if node.serial < phi.serial and not is_own_phi:
                self.inputs.append(node)
            elif node not in inside:
                inside[node] = None
                pending += _operands(node)
                if node.operation == "phi":
                    self.phis.append(node)
                    self.is_simple = is_own_phi and len(set(node.operands[1:])) == 1
                self.is_simple &= len(inside) <= _LONGEST_RECURRENCE
        self.body = sorted((n for n in inside if n.operation != "phi"), key=lambda n: n.serial)
        self.serials = {node.serial for node in inside}

    def after_a_trip(
        self, state: dict[Node, Value], before: dict[Node, Value]
    ) -> dict[Node, Value]:
        values = ChainMap(dict(state), before)
        for node in self.body:
            values[node] = _value(node, values)
        return {phi: values[phi.operands[1]] for phi in self.phis}


def _operands(node: Node) -> tuple[Node, ...]:
    return node.operands[:1] if node.operation == "masked" else node.operands


def _needs(node: Node) -> Sequence[Node]:
    if node.operation != "phi":
        return _operands(node)
    recurrence = _Recurrence(node)
    return recurrence.inputs if recurrence.is_simple else ()


def _value(node: Node, values: Mapping[Node, Value]) -> Value:
    operands = [values[operand] for operand in _operands(node)]
    match node.operation:
        case "constant":
            return Value.table((), node.number)
        case "leaf":
            return Value.of(Unknown.of(node))
        case "masked":
            return operands[0]
        case "some_lane":
            return _in_some_lane(node, operands[0])
        case "choose":
            exact = chosen(operands[0], operands[1:])
        case _:
            exact = _binary(node.operation, *operands)
    return exact or _inexact(node, operands)


def _binary(operation: str, left: Value, right: Value) -> Value | None:
    if operation in ("add", "sub"):
        return summed(left, right, 1 if operation == "add" else -1)
    if not (left.terms or right.terms):
        return tabulated(_ON_TABLES[operation], (left, right), {})
    if operation in ("mul", "and", "or", "xor") and right.terms:
        left, right = right, left
    if right.terms:
        return None
    if operation in ("mul", "lshl", "lshl_64") and right.number is not None:
        shift = right.number % (64 if operation == "lshl_64" else 32)
        return scaled(left, right.number if operation == "mul" else 1 << shift)
    width = right.table_bits.bit_length()
    if operation == "and" and (low := low_bits(left, width)):
        return tabulated(np.bitwise_and, (low, right), {})
    if operation in ("or", "xor") and width <= left.known_bits:  # the terms lie above those bits
        return tabulated(_ON_TABLES[operation], (left, right), left.terms)
    return None


def _inexact(node: Node, operands: Sequence[Value]) -> Value:
    """A new unknown. A mask still says which of its bits are clear."""
    is_uniform = all(operand.is_uniform for operand in operands)
    masks = [operand.table_bits for operand in operands if not operand.terms]
    if node.operation != "and" or not masks:
        return Value.of(Unknown(node.serial, node.number, is_uniform))
    if (mask := masks[0]).bit_count() > _MOST_FREE_BITS:
        return Value.of(Unknown(node.serial, 0, is_uniform), 1 << trailing_zeros(mask))
    numbers = [0]
    for bit in (1 << place for place in range(32) if mask >> place & 1):
        numbers += [number | bit for number in numbers]
    return one_of(numbers, node, is_uniform)


def _in_some_lane(node: Node, value: Value) -> Value:
    if value.is_uniform:
        return value
    if not all(unknown.is_uniform for unknown in value.terms):
        return Value.of(Unknown(node.serial, 0, True))
    listed = one_of(np.unique(value.entries), node, is_uniform=True)
    return Value(listed.axes, listed.entries, value.terms)
