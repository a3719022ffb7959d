"""Moves the arithmetic that follows a masked load out of its `if`, to where the result is needed.

Inside the `if`, that arithmetic forces a wait for the load before any later load can start.

    if (c) x = f(load p); else x = y;      becomes      if (c) v = load p;  ...  x = c ? f(v) : y;

`f` cannot trap and has no effect, so it may run in lanes that loaded nothing, and the select drops
what they compute. The new place is in the same iteration of the same loop, so `c` and the operands
of `f` still have the same values there.
"""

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
_MOST_PHIS = 256


def delay_uses(function: IrFunction) -> bool:
    """Returns whether anything changed."""
    names, moved = Names(function), 0
    in_loops = blocks_in_loops(function)
    for block in function.blocks.values():
        triangle = triangle_around(block, function) if block.label in in_loops else None
        for phi in triangle.join.phis if triangle and moved < _MOST_PHIS else ():
            assert triangle
            moved += _delay(phi, triangle, function, names)
    return moved > 0


def _delay(phi: IrInstruction, triangle: Triangle, function: IrFunction, names: Names) -> bool:
    fork, body, join, condition, runs_if = triangle
    result = phi.incoming[body.label]
    work = slice_of([result], function, lambda one: one.block is body and is_speculatable(one))
    read = {name for one in work for name in one.operands}
    loads = [one for one in body.instructions if one.name in read and one not in work]
    if not loads or not all(map(loaded_type, loads)) or all(one.opcode in _FREE for one in work):
        return False
    place = _first_need(phi, function)
    if not place or place.block is join:
        return False

    values: dict[str, str] = {}
    for load in loads:
        name = values[load.name or ""] = names.fresh()
        incoming = f"[ {load.name}, {body.label} ], [ poison, {fork.label} ]"
        function.insert(f"{name} = phi {loaded_type(load)} {incoming}", phi)
    for one in (one for one in body.instructions if one in work):
        name = values[one.name or ""] = names.fresh()
        function.insert(renamed(one, name, values), place)
    name, arms = names.fresh(), (values[result], phi.incoming[fork.label])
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
