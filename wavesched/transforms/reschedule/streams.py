"""An order as the steps that the all-waves model runs, without writing it out first."""

from dataclasses import dataclass, replace

import numpy as np

from wavesched.model.native import Ints, Table, new_table
from wavesched.model.throughput import timing
from wavesched.model.throughput.lowering import Stream, lower
from wavesched.model.timing.simulator import Padding
from wavesched.transforms.reschedule.lifting import Lifted


@dataclass(frozen=True, eq=False)
class StreamMaker:
    listed: Stream  # the nodes as they are listed, with no waits but those that are nodes
    nodes: Ints  # for each of its steps but the end marker
    is_wait: Ints  # by node
    issue: int  # clocks

    @classmethod
    def of(cls, lifted: Lifted, is_wait: Ints) -> "StreamMaker":
        machine, path, ops = lifted.problem.machine, lifted.path, lifted.originals
        nodes = np.array([node for node, op in enumerate(ops) if op.mnemonic])
        shares, real = dict(zip(path.ops, path.shares, strict=True)), [ops[node] for node in nodes]
        listed = lower(replace(path, ops=real, shares=[shares[op] for op in real]), machine)
        return cls(listed, nodes[listed.owners[:-1]], is_wait, machine.family.simd.issue)

    def stream(self, order: Ints, padding: Table[Padding]) -> Stream:
        """For a body with no loop inside it. `padding` has the order's waits and no-ops."""
        waiting = np.flatnonzero(padding["waits_on"] * (1 - self.is_wait))
        padded = np.flatnonzero(padding["nops"])
        added = new_table(timing.Step, len(waiting) + len(padded))
        added["share"] = timing.ALWAYS
        added["hold"] = self.issue * np.concatenate(
            [np.ones_like(waiting), padding["nops"][padded]]
        )
        is_awaited = padding["waits_on"][waiting, None] >> np.arange(timing.COUNTERS) & 1
        allowed = padding["allowed"][waiting, : timing.COUNTERS]
        added["waits"][: len(waiting)] = is_awaited * (allowed + 1)
        # A stable sort leaves each node's wait, no-ops and own steps in that order.
        places = np.argsort(order)[np.concatenate([waiting, padded, self.nodes])]
        rows = np.argsort(np.append(places, len(order)), kind="stable")
        steps = new_table(timing.Step, len(rows))
        np.asarray(steps)[:] = np.concatenate([np.asarray(added), np.asarray(self.listed.steps)])[
            rows
        ]
        spills = np.flatnonzero(np.isin(rows - len(added), self.listed.spills)).tolist()
        return Stream(steps, np.zeros(len(rows), np.int64), spills, self.listed.spilled_bytes)
