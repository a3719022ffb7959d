"""Random instruction sequences, padded by llc's hazard pass and by ours.

Registers come from a few small pools, so that most neighbours share one.
"""

import random
import re
from typing import NamedTuple

from hazard_forms import forms_for

from wavesched.configs.machine import load_machine, split_target_id
from wavesched.formats.asm.reader import read_program
from wavesched.formats.mir.reader import read_mir
from wavesched.jobs.hazards import pad_mir
from wavesched.model.hazards.check import HazardCheck
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.stream import Stream
from wavesched.toolchain.process import run

CPUS = [
    "gfx801", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx942:xnack-", "gfx950",
    "gfx1010", "gfx1030", "gfx1100", "gfx1200", "gfx1250",
]  # fmt: skip
TRANS = r"V_(S_)?(EXP|RCP|SQRT|LOG|RSQ)_"
LEARNT_AFTER_22 = {
    "a wide store at an SGPR offset": (r"BUFFER_(STORE_DWORDX[34]|ATOMIC_CMPSWAP_X2)", "V_|_LDS_"),
    "two MFMA opcodes on one accumulator": ("MFMA", "MFMA"),
    "TRANS beside WMMA": ("MMA", TRANS),
    "an SGPR that TRANS reads": (TRANS, "V_(CMP|ADD_CO)"),
}


class Outcome(NamedTuple):
    """The wait states that are put before each instruction of one sequence."""

    lines: list[str]
    llvm: list[int]
    from_mir: list[int]
    from_assembly: list[int]

    @property
    def agrees(self):
        return self.llvm == self.from_mir == self.from_assembly

    @property
    def excuse(self):
        """The deliberate difference that accounts for the first disagreement, if one does."""
        if self.agrees or self.from_mir != self.from_assembly:
            return None
        at = next(k for k, gap in enumerate(self.llvm) if gap != self.from_mir[k])
        issued = [line for line in self.lines if not re.search("_NOP|IMPLICIT_DEF", line)]
        earlier, later = issued[:at], issued[at]
        after_mfmas = sum(bool(re.search("MFMA|MMA", line)) for line in earlier) > 1
        if self.from_mir[at] < self.llvm[at]:
            return "passes of an unrelated MFMA" if after_mfmas and "ACCVGPR" in later else None
        since = [sum(self.llvm[k + 1 : at + 1]) + at - k - 1 for k in range(at)]
        if any(
            states == 19 and "MFMA" in line for states, line in zip(since, earlier, strict=True)
        ):
            return "the 20th wait state"
        if "_LDS_" in later and any("ACCVGPR" in line for line in earlier[-2:]):
            return "a load into LDS"
        if "V_DUAL" in later:
            return "results of a VOPD pair"
        if after_mfmas:
            return "a matrix op behind another"
        return next(
            (
                name
                for name, (first, second) in LEARNT_AFTER_22.items()
                if re.search(second, later) and any(re.search(first, line) for line in earlier)
            ),
            None,
        )


def random_sequences(cpu, count, lengths, seed):
    rng = random.Random(f"{cpu} {seed}")
    groups = forms_for(split_target_id(cpu)[0])
    return [
        [_filled(rng.choice(rng.choice(groups)), rng) for _ in range(rng.choice(lengths))]
        for _ in range(count)
    ]


def _filled(form, rng):
    """`<v4>` is four VGPRs, `{x|y}` is either text, and `<=>` repeats the first operand."""
    form = re.sub(r"\{([^{}]*)\}", lambda match: rng.choice(match[1].split("|")), form)

    def register(match):
        file, width = match[1], int(match[2] or 1)
        alignment = min(width, 4 if file == "s" else 2) if width != 3 else 2
        first = alignment * rng.randrange(3 if width > 1 else 4)
        if width > 2 and file != "s" and rng.random() < 0.3:
            first += 32
        return "$" + "_".join(f"{file}gpr{first + lane}" for lane in range(width))

    form = re.sub(r"<([vas])(\d*)>", register, form)
    return form.replace("<=>", re.split(r",| =", form)[0].split()[-1])


def as_mir(sequences):
    return "".join(
        f"---\nname: f{number}\nbody: |\n  bb.0:\n"
        + "".join(f"    {line}\n" for line in lines)
        + "    S_ENDPGM 0\n...\n"
        for number, lines in enumerate(sequences)
    )


def compare(llc, cpu, sequences):
    machine = load_machine(cpu)
    mir = as_mir(sequences)
    command = [llc.path, "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={machine.cpu}", "-x=mir", "-o", "-"]
    command += ["-mattr=-xnack"] if cpu.endswith("xnack-") else []
    padded = run("llc", [*command, "-run-pass=post-RA-hazard-rec"], mir, 300).text
    assembly = run("llc", [*command, "-start-after=post-RA-hazard-rec"], mir, 300).text

    def gaps(functions):
        return [_gaps(function) for function in functions]

    from_assembly = [
        _gaps(function, HazardCheck(function, rules_for(machine)).padding({}))
        for function in read_program(assembly, machine.target_id).functions
    ]
    return [
        Outcome(*row)
        for row in zip(
            sequences,
            gaps(read_mir(padded)),
            gaps(read_mir(pad_mir(mir, machine))),
            from_assembly,
            strict=True,
        )
    ]


def _gaps(function, padding=()):
    """Looks through what llc inserts for the hazards that are not distances."""
    added = {gap.before: gap.s_nop_states + gap.v_nops for gap in padding}
    gaps = [0]
    for step in Stream(function, 128).steps:
        gaps[-1] += step.gap[0] + added.get(step.op, 0)
        if step.op and not re.match(r"s_(delay_alu|wait_alu|waitcnt_depctr)", step.op.mnemonic):
            gaps.append(0)
    return gaps[:-1]
