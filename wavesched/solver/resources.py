"""Resources: sets of nodes that must take turns, whatever their order."""

import numpy as np

from wavesched.model.native import Ints
from wavesched.model.throughput.timing import LDS, MATRIX, PACKED, TRANSCENDENTAL, VECTOR, VMEM
from wavesched.model.timing.tables import Tables

_PORT_SETS = (
    (LDS,),
    (TRANSCENDENTAL,),
    (MATRIX, PACKED),
    (VECTOR, TRANSCENDENTAL, PACKED, MATRIX),
    (VECTOR, TRANSCENDENTAL, PACKED, MATRIX, LDS, VMEM),
)


def resource_work(tables: Tables) -> Ints:
    """By resource and node: the cycles from its issue until another user of the resource can.

    The first resource is the wave's issue itself. Then come the units, and the sets of ports in
    which some node leaves a gap that all the others must observe.
    """
    node = tables.node[:-1]
    hold, port = node["hold"], node["port"]
    rows = [hold, *(node["busy"] * (node["unit"] == unit) for unit in range(tables.unit_count))]
    used = set(port.tolist())
    for ports in _PORT_SETS if len(tables.gaps) > 1 else ():
        if present := [one for one in ports if one in used]:
            least_gap = tables.gaps[:, present].min(axis=1)[node["gaps"]]
            work = np.maximum(hold, least_gap) * np.isin(port, present)
            if not any((work <= row).all() for row in rows):
                rows = [hold, *(row for row in rows[1:] if (row > work).any()), work]
    return np.array(rows)
