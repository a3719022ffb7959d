"""Traces two effects that should have been equal back to the operand at which they part."""

from collections.abc import Sequence

from wavesched.checks.values.effects import Effect
from wavesched.checks.values.graph import LAYER, Node
from wavesched.checks.values.spelling import quoted
from wavesched.checks.values.steps import Source
from wavesched.ir.code import Register

_MOST_COMPARED = 200
_LIKENESS_DEPTH = 4


def explain(lost: Sequence[Effect], new: Sequence[Effect]) -> str:
    """`lost` are the baseline's effects that have no partner, and `new` the candidate's."""
    if not lost:
        return f"{quoted(new[0].op)} is not in the baseline"
    first = lost[0]
    alike = [one for one in new if one.node.label == first.node.label][:_MOST_COMPARED]
    if alike:
        closest = max(alike, key=lambda one: _likeness(first.node, one.node, _LIKENESS_DEPTH))
        return _parting(first.node, closest.node)
    inputs = [one.number for one in first.node.inputs]
    for moved in new:
        if [one.number for one in moved.node.inputs] != inputs:
            continue
        if moved.op.operations == first.op.operations:
            return f"{quoted(moved.op)} has crossed a barrier, a branch or a store to its address"
        if moved.op.mnemonic == first.op.mnemonic:
            return f"{quoted(moved.op)} differs from the baseline's {quoted(first.op)}"
    return f"nothing stands for the baseline's {quoted(first.op)}"


def explain_new(effect: Effect, lost: Sequence[Effect]) -> str:
    """The same, starting from one effect of the candidate."""
    alike = [one for one in lost if one.node.label == effect.node.label][:_MOST_COMPARED]
    alike.sort(key=lambda one: -_likeness(one.node, effect.node, _LIKENESS_DEPTH))
    return explain(alike, [effect])


def _likeness(old: Node, new: Node, depth: int) -> float:
    if old.number == new.number or old.label != new.label:
        return float(old.number == new.number)
    pairs = list(zip(old.inputs, new.inputs, strict=False))[:8] if depth else []
    return 0.1 + 0.8 * sum(_likeness(*pair, depth - 1) for pair in pairs) / max(1, len(pairs))


def _parting(old: Node, new: Node) -> str:
    """Search for the nearest inputs that are not even made in the same way."""
    reader = new, 0, old, new
    pending, seen = [reader], {(old, new)}
    for reader in pending:  # which grows
        owner, operand, old, new = reader
        if old.label != new.label or len(old.inputs) != len(new.inputs):
            break
        for index, pair in _differing_inputs(old, new):
            if pair not in seen:
                seen.add(pair)
                is_operand = index < len(new.sources)
                pending.append((new, index, *pair) if is_operand else (owner, operand, *pair))
    owner, operand, old, new = reader
    if not owner.op or not owner.sources:
        return "a branch may skip other code than in the baseline"
    if new.op is owner.op and old.op and not new.sources:
        new, old = _maker(new), _maker(old)
    return (
        f"{quoted(owner.op)} finds {_described(new)} in {_name(owner.sources[operand])}, "
        f"where the baseline has {_described(old)}"
    )


def _maker(node: Node) -> Node:
    return node.inputs[0] if node.inputs else node


def _differing_inputs(old: Node, new: Node) -> list[tuple[int, tuple[Node, Node]]]:
    orders = [list(old.inputs)]
    if old.commutes:
        orders.append([old.inputs[1], old.inputs[0], *old.inputs[2:]])
    order = max(orders, key=lambda inputs: sum(map(_likeness, inputs, new.inputs, (2, 2))))
    pairs = enumerate(zip(order, new.inputs, strict=True))
    return [(index, pair) for index, pair in pairs if pair[0].number != pair[1].number]


def _name(source: Source) -> str:
    if isinstance(source.place, int):
        return "an operand"
    name, index = source.place
    return str(Register(name, index, 1, "special"))


def _described(node: Node) -> str:
    match node.label:
        case int(bits) if not node.inputs:
            return f"the constant {bits:#x}"
        case int(word) if node.op and node.op.defs and word < node.op.defs[0].width > 1:
            return f"word {word} of the result of {quoted(node.op)}"
        case ("on entry", (str(name), int(index))):
            return f"what {_name(Source((name, index)))} held on entry"
        case (kind, _) if kind == LAYER and node.op:
            return f"a value that {quoted(node.op)} wrote only in part"
    if node.op:
        return f"the result of {quoted(node.op)}"
    return "a value that depends on the path" if node.is_phi else "an undefined value"
