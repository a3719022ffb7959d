"""Float instructions with scalar operands. Each computes as its vector twin does."""

from dataclasses import replace

from wavesched.checks.executor.alu.access import scalar_writer
from wavesched.checks.executor.alu.instruction import HALVES, Instruction
from wavesched.checks.executor.alu.table import MASK
from wavesched.checks.executor.alu.vector import OPERATIONS, evaluator
from wavesched.checks.executor.registers import Registers, Step


def decode_scalar_float(instruction: Instruction) -> Step | None:
    """Decodes `s_add_f32` or `v_s_rcp_f32`, given without its prefix."""
    name = instruction.name.replace("cvt_hi_", "cvt_")
    operation = OPERATIONS.get(name)
    if operation is None or not ("_f16" in name or "_f32" in name):
        return None
    is_compare = operation.result is MASK
    places = instruction.expect(len(operation.sources) + (not is_compare) - operation.accumulates)
    sources = places if is_compare else places[1:] + places[:1] * operation.accumulates
    if name != instruction.name:
        sources = [replace(sources[0], part=HALVES[1])]
    evaluate = evaluator(instruction, operation, sources)
    if not is_compare:
        write = scalar_writer(places[0])
        return lambda wave: write(wave, evaluate(wave).item(0))

    def compare(wave: Registers) -> None:
        wave.scc = int(evaluate(wave)[0])

    return compare
