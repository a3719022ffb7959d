"""Chooses one formula per use with CP-SAT, optimally under a lexicographic order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ortools.sat.python import cp_model

from wavesched.clock import Deadline
from wavesched.errors import InternalError
from wavesched.lexicographic import minimise
from wavesched.lsr.cost import FREE_REGISTERS, MAX_SETUP, Charge, Prices, total
from wavesched.lsr.data import Choice, Cost
from wavesched.lsr.options import Allowed, Options
from wavesched.lsr.orders import Key

Limits = Mapping[Key, int]
Sum = cp_model.LinearExpr

WORK_PER_SOLVE = 5.0  # in CP-SAT's deterministic time, at the default effort
_MAX_OBJECTIVE = 2**36  # well within what the solver's floating-point bounds hold exactly
# This is facility location, whose linear relaxation is nearly exact and does most of the work.
_PARAMETERS = {
    "linearization_level": 2,
    "add_lp_constraints_lazily": False,
    "cp_model_presolve": False,
    "cp_model_probing_level": 0,
    "cut_level": 0,
    "symmetry_level": 0,
    "use_sat_inprocessing": False,
}


class Selected(NamedTuple):
    choice: Choice
    cost: Cost
    proved: bool


class Selector:
    """Finds the best solutions of one loop. `keep` is the most that will be asked for in a row."""

    def __init__(
        self, prices: Prices, keep: int = 1, allowed: Allowed | None = None, effort: float = 1
    ) -> None:
        self._parameters = _PARAMETERS | {"max_deterministic_time": WORK_PER_SOLVE * effort}
        self._prices = prices
        self._options = Options(prices, keep, allowed)
        self._model = cp_model.CpModel()
        self._picks = [
            {option.formula: self._model.new_bool_var("") for option in options}
            for options in self._options.uses
        ]
        self._terms: list[tuple[cp_model.IntVar, Charge]] = []
        self._held: dict[str, cp_model.IntVar] = {}
        self._pick_one_formula_per_use()
        self._charge_shared_registers()
        self._charge_forgotten_steps()
        self._most = self._upper_bounds()
        self._spilt = self._model.new_int_var(0, self._most["num_regs"], "spilt")
        self._fields = self._summed_fields()

    def best(
        self,
        keys: Sequence[Key],
        deadline: Deadline,
        *,
        limits: Limits | None = None,
        besides: Sequence[Choice] = (),
        hint: Choice | None = None,
    ) -> Selected | None:
        """The best solution within `limits` that is none of `besides`, if the work finds one."""
        model = self._model.clone()
        for key, limit in sorted((limits or {}).items()):  # Their order can decide a tie.
            model.add(self._value(key) <= limit)
        for choice in besides:
            model.add_bool_or(~picks[f] for picks, f in zip(self._picks, choice, strict=True))
        if hint:
            self._hint(model, hint)
        stages = self._stages(keys)
        objectives = [Sum.weighted_sum([*map(self._value, s)], [*s.values()]) for s in stages]
        outcome = minimise(model, objectives, deadline, parameters=self._parameters)
        if outcome.values is None:
            return None
        choice = tuple(
            next(f for f, pick in picks.items() if outcome.value(pick)) for picks in self._picks
        )
        cost = self._prices.cost(choice)
        true = [sum(weight * key.of(cost) for key, weight in stage.items()) for stage in stages]
        if true[: outcome.proved] != outcome.bounds[: outcome.proved]:
            raise InternalError(f"the solver's cost for loop {self._prices.loop.name} is wrong")
        return Selected(choice, cost, outcome.proved == len(stages))

    def top(self, keys: Sequence[Key], count: int, deadline: Deadline) -> list[Selected]:
        found: list[Selected] = []
        while len(found) < count and not deadline.passed:
            if not (following := self.best(keys, deadline, besides=[s.choice for s in found])):
                break
            found.append(following)
        return found

    def _hint(self, model: cp_model.CpModel, choice: Choice) -> None:
        needed: set[str] = set()
        values: dict[int, int] = {}
        for picks, options, f in zip(self._picks, self._options.uses, choice, strict=True):
            values |= {pick.index: int(formula == f) for formula, pick in picks.items()}
            needed.update(*(option.shared for option in options if option.formula == f))
        values |= {held.index: int(name in needed) for name, held in self._held.items()}
        values[self._spilt.index] = max(0, self._prices.cost(choice).num_regs - FREE_REGISTERS)
        model.proto.solution_hint.vars.extend(list(values))
        model.proto.solution_hint.values.extend(list(values.values()))

    def _stages(self, keys: Sequence[Key]) -> list[dict[Key, int]]:
        """Runs of keys that one solve can settle: each outweighs all that follow it together."""
        stages: list[dict[Key, int]] = []
        reach = _MAX_OBJECTIVE
        for key in keys:
            values = 1 + sum(self._most[field] for field in key.fields)
            if not stages or reach * values > _MAX_OBJECTIVE:
                stages.append({})
                reach = 1
            stages[-1] = {earlier: weight * values for earlier, weight in stages[-1].items()}
            stages[-1][key] = 1
            reach *= values
        return stages

    def _upper_bounds(self) -> dict[str, int]:
        """No solution's cost exceeds the dearest formula of each use, with nothing shared."""
        dearest = []
        for u, options in enumerate(self._options.uses):
            alone = [self._prices.charges({u: option.formula}) for option in options]
            dearest.append(Charge(*map(max, zip(*map(total, alone), strict=True))))
        most = total(dearest)._asdict()
        return most | {"insns": most["insns"] + most["num_regs"]}

    def _value(self, key: Key) -> Sum:
        return Sum.sum([self._fields[field] for field in key.fields])

    def _pick_one_formula_per_use(self) -> None:
        for picks, options in zip(self._picks, self._options.uses, strict=True):
            self._model.add_exactly_one(picks.values())
            self._terms += [(picks[option.formula], option.charge) for option in options]

    def _charge_shared_registers(self) -> None:
        """A register is paid for once if any use picks a formula that needs it."""
        held = self._held
        for picks, options in zip(self._picks, self._options.uses, strict=True):
            needing = defaultdict(list)
            for option in options:
                for name in sorted(option.shared):
                    needing[name].append(picks[option.formula])
            for name, literals in needing.items():
                if name not in held:
                    held[name] = self._model.new_bool_var(name)
                    self._terms.append((held[name], self._options.registers[name]))
                self._model.add_at_most_one([*literals, ~held[name]])

    def _charge_forgotten_steps(self) -> None:
        """LLVM 22 charges a recurrence for its step unless that was named before it."""
        for recurrence, step in self._options.order_dependent.items():
            charged = self._model.new_bool_var("")
            self._terms.append((charged, self._prices.registers[step]))
            named_before: list[cp_model.IntVar] = []
            for use, picks in zip(self._prices.loop.uses, self._picks, strict=True):
                for f, pick in picks.items():
                    names = use.formulae[f].operands
                    if recurrence in names and step not in names[: names.index(recurrence)]:
                        self._model.add_bool_or([~pick, charged, *named_before])
                named_before += [p for f, p in picks.items() if step in use.formulae[f].operands]

    def _summed_fields(self) -> dict[str, Sum]:
        fields = {}
        for index, field in enumerate(Charge._fields):
            terms = [(literal, charge[index]) for literal, charge in self._terms if charge[index]]
            weights = [weight for _, weight in terms]
            fields[field] = Sum.weighted_sum([literal for literal, _ in terms], weights)
        self._model.add(self._spilt >= fields["num_regs"] - FREE_REGISTERS)
        fields["insns"] += self._spilt
        if self._most["setup_cost"] > MAX_SETUP:
            capped = self._model.new_int_var(0, MAX_SETUP, "setup")
            self._model.add_min_equality(capped, [fields["setup_cost"], MAX_SETUP])
            fields["setup_cost"] = capped
        return fields
