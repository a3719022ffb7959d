"""The code in a thread trace, as functions whose blocks know how often they ran."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode

from wavesched.errors import InputError
from wavesched.formats.asm.flow import DIRECT_BRANCHES
from wavesched.formats.asm.reader import read_program
from wavesched.formats.trace import Sample
from wavesched.formats.traits import integer
from wavesched.ir.code import Function, Op

_BRANCH_BYTES = 4
# A trace does not name its CPU. The first of these that some instruction matches is the likeliest.
_SIGNS = (
    ("gfx1250", r"s_wait_xcnt|s_set_vgpr_msb"),
    ("gfx1201", r"s_wait_(load|ds|km)cnt"),
    ("gfx1100", r"s_delay_alu|v_dual_|(s|global|buffer|ds)_load_b\d"),
    ("gfx1030", r"s_clause|s_waitcnt_vscnt|s_\w+_saveexec_b32"),
    ("gfx950", r"v_mfma\w*(f8f6f4|16x16x32_b?f16|32x32x16_b?f16)|ds_read_\w+_tr_|v_bitop3"),
    (
        "gfx950",
        r"v_cvt_(pk_b?f16_f32|scalef32)|v_permlane(16|32)_swap|buffer_load_dwordx[34].* lds",
    ),
    ("gfx90a", r"v_mfma_\w+x\d+(bf16|f16|f32|i8)"),
)


@dataclass(frozen=True, eq=False)
class TracedFunction:
    function: Function
    samples: dict[Op, Sample]
    hits: list[int]  # by block


def likely_cpu(samples: Sequence[Sample]) -> str:
    text = "\n".join(sample.text for sample in samples).lower()
    return next((cpu for cpu, sign in _SIGNS if re.search(rf"(?m)^({sign})", text)), "gfx942")


def traced_functions(samples: Sequence[Sample], target_id: str) -> list[TracedFunction]:
    """Those that ran."""
    named = {_name_in(sample): sample.address for sample in samples if sample.text[:1] == ";"}
    targets = {sample.text.split()[-1] for sample in samples if _is_branch(sample)}
    bodies: list[tuple[str, list[Sample]]] = [("", [])]
    for sample in samples:
        if sample.text[:1] == ";" and _name_in(sample) not in targets:
            bodies.append((_name_in(sample), []))
        elif sample.text[:1] not in ("", ";"):
            bodies[-1][1].append(sample)
    ran = [(name, body) for name, body in bodies if any(sample.hits for sample in body)]
    if not ran:
        raise InputError("no instruction ran in this trace; trace a compute unit that had waves")
    return [_function(name, _with_true_hits(body), named, target_id) for name, body in ran]


def _name_in(sample: Sample) -> str:
    return sample.text[1:].strip()


def _is_branch(sample: Sample) -> bool:
    return sample.text.lower().startswith(DIRECT_BRANCHES)


def _with_true_hits(body: list[Sample]) -> list[Sample]:
    """Some GPUs report each `s_barrier` twice, and none reports `s_delay_alu`."""
    barriers = [at for at, sample in enumerate(body) if sample.text.lower() == "s_barrier"]
    is_doubled = any(
        body[at].hits == 2 * body[at - 1].hits == 2 * body[at + 1].hits > 0
        for at in barriers
        if 0 < at < len(body) - 1
    )
    for at in barriers if is_doubled else ():
        body[at] = body[at]._replace(hits=body[at].hits // 2)
    for at in reversed(range(len(body) - 1)):
        if body[at].text.lower().startswith("s_delay_alu"):
            body[at] = body[at]._replace(hits=body[at + 1].hits)
    return body


def _function(
    name: str, body: list[Sample], symbols: dict[str, int], target_id: str
) -> TracedFunction:
    lines = list(_assembly(body, symbols))
    program = read_program("\n".join(text for text, _ in lines), target_id)
    function, *others = program.functions
    if others:
        raise InputError(f"{name}: expected instructions, not the label {others[0].name!r}")
    function.name = name
    samples = {op: lines[op.line - 1][1] for op in function.ops()}
    for op, sample in samples.items():
        op.address, op.line, op.text = sample.address, 0, sample.text or op.text
    for block in function.blocks:
        block.name = f"{block.ops[0].address:#x}"
    hits = [mode(samples[op].hits for op in block.ops) for block in function.blocks]
    return TracedFunction(function, samples, hits)


def _assembly(body: list[Sample], symbols: dict[str, int]) -> Iterator[tuple[str, Sample]]:
    """Lines with labels in place of offsets. Code that the trace leaves out ends the flow."""
    targets = {at: _target(body, at, symbols) for at, one in enumerate(body) if _is_branch(one)}
    landings = set(targets.values()) & {sample.address for sample in body}
    for at, sample in enumerate(body):
        text = sample.text
        if targets.get(at) in landings:
            text = f"{text.split()[0]} .L{targets[at]}"
        yield f".L{sample.address}: " * (sample.address in landings) + text, sample
        following = sample.address + _BRANCH_BYTES
        if at in targets and at + 1 < len(body) and body[at + 1].address != following:
            yield "s_endpgm", Sample("", following, 0, 0, "")


def _target(body: list[Sample], at: int, symbols: dict[str, int]) -> int | None:
    branch = body[at]
    operand = branch.text.split()[-1]
    if (offset := integer(operand.lower())) is not None:
        return branch.address + _BRANCH_BYTES * (1 + (offset + 0x8000) % 0x10000 - 0x8000)
    if operand in symbols:
        return symbols[operand]
    # The label is not in the trace, but the hits rise there by as many as are lost here.
    lost = branch.hits - (body[at + 1].hits if at + 1 < len(body) else 0)
    places = (*range(at, 0, -1), *range(at + 2, len(body))) if lost > 0 else ()
    return next(
        (body[to].address for to in places if body[to].hits - body[to - 1].hits == lost), None
    )
