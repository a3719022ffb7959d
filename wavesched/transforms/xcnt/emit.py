"""Turns a plan into edits of MIR text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from wavesched.formats.edits import INDENT, Editor
from wavesched.ir.code import Register
from wavesched.ir.opcodes import VECTOR_ALU
from wavesched.transforms.xcnt.accesses import Base, BaseAccess, Conversion, plain_name
from wavesched.transforms.xcnt.plan import Visit, XcntPlan
from wavesched.transforms.xcnt.timeline import AccessTimeline

_SGPR = re.compile(r"\$sgpr\d\w*")


@dataclass(frozen=True)
class Rewrite:
    mir: str
    added: int  # instructions other than waits


def rewrite_for(plan: XcntPlan, timeline: AccessTimeline, lines: Sequence[str]) -> Rewrite | None:
    """The MIR that the timeline was read from, rewritten. None if the plan changes nothing."""
    return _Emitter(plan, timeline, Editor(lines)).emit()


class _Emitter:
    def __init__(self, plan: XcntPlan, timeline: AccessTimeline, editor: Editor) -> None:
        self.plan, self.timeline, self.editor, self.added = plan, timeline, editor, 0
        self.accesses = {access.op.line: access for access in timeline.accesses.values()}
        numbered = (name[1:] for name in timeline.function.virtual_registers)
        fresh = count(1 + max((int(n) for n in numbered if n.isdecimal()), default=0))
        self.addresses = {access: f"%{next(fresh)}" for access in plan.addresses}

    def emit(self) -> Rewrite | None:
        self._hold_and_drain()  # first, so that on one line a wait precedes a new write
        for key, pair in self.plan.pairs.items():
            self._rename(self.accesses[key].base, pair)
        for line, address in self.addresses.items():
            self._convert(self.accesses[line], address)
        if not self.editor:
            return None
        # Virtual registers may now live longer. LLVM works out again where they end.
        lines = self.editor.text().split("\n")
        alive = (line if '"' in line else line.replace("killed %", "%") for line in lines)
        return Rewrite("\n".join(alive), self.added)

    def _rename(self, base: Base, pair: int) -> None:
        moved = base.register._replace(first=pair)
        for op, ordinal, register, *_ in base.web:
            shifted = register._replace(first=register.first + pair - base.register.first)
            text = self.editor[op.line]
            start, stop = list(_SGPR.finditer(text))[ordinal].span()
            self.editor.replace(op.line, text[:start] + _spelt(shifted) + text[stop:])
        if not base.web:
            # Copy propagation would undo a COPY.
            self._add(base.key, f"{_spelt(moved)} = S_MOV_B64 {_spelt(base.register)}")
            for op in base.readers:
                operand = rf"(?:killed |renamable )*{_SGPR.pattern}"
                renamed = re.sub(operand, _spelt(moved), op.text, count=1)
                self.editor.replace(op.line, INDENT + renamed)

    def _convert(self, access: BaseAccess, address: str) -> None:
        form, line, base = access.conversion, access.op.line, _spelt(access.base.register)
        assert isinstance(form, Conversion)
        result = f"{address}:vreg_64_align2"
        if form.offset is None:
            self._add(line, f"{result} = COPY {base}")
        else:  # sign-extends, scales and adds in one instruction
            operands = f"{form.offset}, {form.scale}, {base}, 0, implicit $exec"
            self._add(line, f"early-clobber {result} = V_MAD_NC_I64_I32_e64 {operands}")
        self.editor.replace(line, f"{INDENT}{form.head} {address}, {form.tail}")

    def _add(self, line: int, text: str) -> None:
        self.editor.insert(line, INDENT + text)
        self.added += 1

    def _hold_and_drain(self) -> None:
        """Keep VGPRs live with KILLs, and write out the drains that LLVM would not place.

        LLVM waits for no more than the oldest access in the way, so it would wait once for each.
        A drain reads what it releases, which keeps later writes below it in any schedule.
        It is not a soft wait, which LLVM would delete on its first pass over a loop.
        """
        steps, problem = self.timeline.steps, self.timeline.problem
        released: dict[int, dict[str, None]] = defaultdict(dict)
        kills: dict[int, dict[str, None]] = defaultdict(dict)
        needed: set[int] = set()
        for visit, drain in self.plan.next_drains(problem):
            drained = drain < visit.freed
            for text, stop in self._held_vgprs(visit, drain):
                at_drain = drained and stop == drain
                (released if at_drain else kills)[steps[stop].line][text] = None
            if drained:
                line, choice = steps[drain].line, self.plan.choice(visit)
                released[line].update(dict.fromkeys(self._held_sgprs(visit)))
                if choice != "keep" or drain < visit.due[choice] < visit.freed:
                    needed.add(line)
            elif self.plan.anchors and (anchored := self._anchored(visit)):
                kills[steps[visit.freed + 1].line].update(dict.fromkeys(anchored))
        for line, texts in kills.items():
            self.editor.insert(line, f"{INDENT}KILL {_reads(texts)}")
        for line, texts in released.items():
            if line in needed or (self.plan.holds_operands and len(texts) > 1):
                wait = ", ".join(filter(None, ["S_WAIT_XCNT 0", _reads(texts)]))
                self.editor.insert(line, INDENT + wait)

    def _anchored(self, visit: Visit) -> list[str]:
        """What a KILL must read so that no scheduler lifts a write above the visit's retirement.

        The wait for a load's result retires the load. The KILL follows the instruction that
        waits, since it reads that one's result, and the next write of the base follows the KILL.
        """
        steps = self.timeline.steps
        waiter = steps[visit.freed].op if visit.freed < len(steps) else None
        if not visit.base or not waiter or waiter.kind not in VECTOR_ALU:
            return []
        result = waiter.text.partition(" = ")[0].split(", ")[0]
        if "%" not in result or "dead" in result or not steps[visit.freed + 1].open:
            return []
        texts = [plain_name(result), *self._held_sgprs(visit)]
        if visit.freed < visit.time + self.plan.addresses.get(visit.access, 0):
            texts.append(self.addresses[visit.access])
        return texts

    def _held_vgprs(self, visit: Visit, drain: int) -> Iterator[tuple[str, int]]:
        """Each VGPR to keep from reuse, and until when."""
        if visit.access in self.addresses:
            yield self.addresses[visit.access], visit.time + self.plan.addresses[visit.access]
        for operand in visit.operands:
            stop = min(drain, visit.freed, operand.limit)
            extends = self.plan.holds_operands and operand.dying_units and stop > operand.last_read
            if stop > visit.time and (extends or stop == drain <= operand.last_read):
                yield operand.text, stop

    def _held_sgprs(self, visit: Visit) -> Iterator[str]:
        access = self.accesses.get(visit.access)
        if access and visit.access not in self.addresses:
            register = access.base.register
            first = self.plan.pairs.get(access.base.key, register.first)
            yield f"undef {_spelt(register._replace(first=first))}"


def _reads(registers: Iterable[str]) -> str:
    return ", ".join(f"implicit {register}" for register in registers)


def _spelt(register: Register) -> str:
    return "$" + "_".join(f"sgpr{number}" for _, number in register.reg_units())
