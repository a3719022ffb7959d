"""Proves that rescheduled MIR computes what the original does, without the scheduler's DAG.

A block's instructions are paired with the original's by their text. Under that pairing every
reg unit must see the same writes in the same order, with each read between the same two,
and no pair may have swapped that memory, a boundary or a barrier keeps in order. Any pairing that
passes is a proof, so a wrong guess among identical instructions can only reject.

It takes on trust the opcode table, the operands and `dead` flags that LLVM printed, LLVM's alias
analysis, and that inline asm declares its registers. It says nothing about hazards, about the
waits that LLVM inserts later, or about whether the machine verifier accepts the result.
"""

from wavesched.checks.mir.compare import differences

__all__ = ["differences"]
