"""Moves the arithmetic that follows a masked load out of its `if`, to where the result is needed.

Inside the `if`, that arithmetic forces a wait for the load before any later load can start.

    if (c) x = f(load p); else x = y;      becomes      if (c) v = load p;  ...  x = c ? f(v) : y;

`f` cannot trap and has no effect, so it may run in lanes that loaded nothing, and the select drops
what they compute. The new place is in the same iteration of the same loop, so `c` and the operands
of `f` still have the same values there.
"""

from itertools import islice

from wavesched.formats.llvm_ir.function import IrFunction, IrInstruction
from wavesched.transforms.ir.editing import (
    Names,
    Triangle,
    blocks_in_loops,
    is_speculatable,
    loaded_type,
    renamed,
    select,
    slice_of,
    triangle_around,
    users_in,
)
from wavesched.transforms.lsr.tidy import replace_everywhere

# These only name registers, so they wait for nothing.
_FREE = ("bitcast", "extractelement", "insertelement", "shufflevector")
_MOST_PHIS = 128  # each costs a pass over the function


def delay_uses(function: IrFunction) -> bool:
    """Returns whether anything changed."""
    bodies = filter(blocks_in_loops(function).__contains__, function.blocks)
    triangles = filter(None, (triangle_around(function.blocks[b], function) for b in bodies))
    waiting = (
        (phi, t) for t in triangles for phi in t.join.phis if _work_on_loads(phi, t, function)
    )
    names = Names(function)
    moved = [_delay(phi, t, function, names) for phi, t in islice(waiting, _MOST_PHIS)]
    return any(moved)


def _work_on_loads(
    phi: IrInstruction, triangle: Triangle, function: IrFunction
) -> list[IrInstruction]:
    """The loads and the arithmetic by which the `if` computes the phi. Empty if that is not all."""
    body = triangle.body
    result = phi.incoming[body.label]
    work = slice_of([result], function, lambda one: one.block is body and is_speculatable(one))
    read = {name for one in work for name in one.operands}
    loads = [one for one in body.instructions if one.name in read and one not in work]
    if not loads or not all(map(loaded_type, loads)) or all(one.opcode in _FREE for one in work):
        return []
    return [*loads, *(one for one in body.instructions if one in work)]


def _delay(phi: IrInstruction, triangle: Triangle, function: IrFunction, names: Names) -> bool:
    fork, body, join, condition, runs_if = triangle
    place = _first_need(phi, function)
    if not place or place.block is join:
        return False
    values: dict[str, str] = {}
    for one in _work_on_loads(phi, triangle, function):
        name = values[one.name or ""] = names.fresh()
        if type_name := loaded_type(one):
            incoming = f"[ {one.name}, {body.label} ], [ poison, {fork.label} ]"
            function.insert(f"{name} = phi {type_name} {incoming}", phi)
        else:
            function.insert(renamed(one, name, values), place)
    name, arms = names.fresh(), (values[phi.incoming[body.label]], phi.incoming[fork.label])
    function.insert(f"{name} = {select(condition, runs_if, phi, *arms)}", place)
    function.remove(phi)
    replace_everywhere(function, {phi.name or "": name})
    return True


def _first_need(phi: IrInstruction, function: IrFunction) -> IrInstruction | None:
    """The last place that comes before all its uses, if that is in the same loops."""
    needs: set[IrInstruction] = set()
    for user in users_in(function)[phi.name or ""]:
        edges = (label for label, value in user.incoming.items() if value == phi.name)
        is_phi = user.opcode == "phi"
        needs |= {function.blocks[label].terminator for label in edges} if is_phi else {user}
    labels = {need.block.label for need in needs}
    if not labels or not labels <= function.dominator.keys():
        return None
    label = min(labels)
    while not all(function.dominates(label, other) for other in labels):
        label = function.dominator[label]
    home = phi.block.label
    if any((label in loop.blocks) != (home in loop.blocks) for loop in function.cycles):
        return None
    block = function.blocks[label]
    return next((one for one in block.instructions if one in needs), block.terminator)
