"""Numbers the values of two graphs together, so that equal numbers mean equal values.

This is Simpson's optimistic value numbering. A value that goes round a loop is first taken to
stay as it entered, and the numbering is repeated until nothing refutes it.
"""

from collections.abc import Hashable, Iterable

from wavesched.checks.values.diagrams import TooIntricate
from wavesched.checks.values.graph import Node

_MOST_ROUNDS = 200
_UNSEEN = -1


def number_values(nodes: Iterable[Node]) -> None:
    """A number is the index of the first node that has it, so it is stable from round to round."""
    ordered = sorted(nodes, key=lambda node: 2 * node.position - node.is_phi)
    labels: dict[Hashable, int] = {}
    work = []
    for index, node in enumerate(ordered):
        node.number = _UNSEEN
        work.append((index, node, labels.setdefault(node.label, len(labels))))
    loop_phis = [n for n in ordered if n.is_phi and any(i.position >= n.position for i in n.inputs)]
    for _ in range(_MOST_ROUNDS):
        # A phi must not see the new numbers of the phis beside it, as all take effect at once.
        assumed = {phi: [one.number for one in phi.inputs] for phi in loop_phis}
        _number_once(work, assumed)
        if all(_is_borne_out(phi, numbers) for phi, numbers in assumed.items()):
            return
    raise TooIntricate


def _is_borne_out(phi: Node, numbers: list[int]) -> bool:
    pairs = zip(phi.inputs, numbers, strict=True)
    return all(one.number == number for one, number in pairs if one.position >= phi.position)


def _number_once(work: list[tuple[int, Node, int]], assumed: dict[Node, list[int]]) -> None:
    known: dict[tuple[int, ...], int] = {}
    for index, node, label in work:
        numbers = [one.number for one in node.inputs]
        if node.is_phi:
            for edge, number in enumerate(assumed.get(node, ())):
                if node.inputs[edge].position >= node.position:
                    numbers[edge] = number
            if len(distinct := set(numbers) - {_UNSEEN}) == 1:
                node.number = distinct.pop()
                continue
        elif node.commutes and numbers[0] > numbers[1]:
            numbers[:2] = numbers[1], numbers[0]
        node.number = known.setdefault((label, *numbers), index)
