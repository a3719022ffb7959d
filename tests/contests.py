"""Contests as `optimize` holds them, for tests that look at more than the winner."""

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.optimize.baseline import owners_baseline
from wavesched.jobs.optimize.from_ir import IrContests
from wavesched.jobs.optimize.output import Emitter
from wavesched.jobs.optimize.plan import llc_plan, run_plan
from wavesched.transforms.contest import Context
from wavesched.transforms.restart import Restarter

EFFORT = 0.05


def module_contests(llc, path, cpu=None, effort=EFFORT):
    module = load_module(path, cpu)
    module, gate = owners_baseline(module, llc, load_machine(module.target_id))
    context = Context(Restarter(llc, module), Deadline.of(None), effort=effort)
    plan = llc_plan(gate.machine)
    return IrContests(gate=gate, context=context, plan=plan, module=module, emitter=Emitter(llc))


def held(contests, name):
    """The contest of one function, with all its candidates entered."""
    contest = contests.contest_for(name)
    run_plan(contests.plan, contest, Deadline.of(None), lambda _: None)
    return contest
