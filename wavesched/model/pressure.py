"""Register pressure along an order. A result may take the lanes of an operand that dies there."""

from typing import NamedTuple

import numpy as np

from wavesched.model.native import Ints, inner, outlined
from wavesched.model.timing.tables import AGPR, FILE_COUNT, POOL_COUNT, SGPR, VECTOR, VGPR, Tables

OVER = FILE_COUNT  # the last column of Pressure.live


class Pressure(NamedTuple):
    live: Ints  # lanes by file, and how far that is over the caps: on entry, then by position
    last_read: Ints  # by value: the position of its last reader
    peak: Ints  # by pool


def new_pressure(tables: Tables) -> Pressure:
    return Pressure(
        np.zeros((len(tables.node), FILE_COUNT + 1), np.int64),
        np.zeros(len(tables.value), np.int64),
        np.zeros(POOL_COUNT, np.int64),
    )


def live_on_exit(tables: Tables) -> Ints:
    """Lanes by file, which are the same in every order."""
    value = tables.value
    lanes = np.bincount(value["file"], value["width"] * value["live_out"], FILE_COUNT)
    return lanes.astype(np.int64)


@inner
def over_caps(caps: Ints, sgprs: int, vgprs: int, agprs: int) -> int:
    return int(
        max(0, sgprs - caps[SGPR])
        + max(0, vgprs - caps[VGPR])
        + max(0, agprs - caps[AGPR])
        + max(0, vgprs + agprs - caps[VECTOR])
    )


@outlined
def retrace(tables: Tables, pressure: Pressure, order: Ints, start: int, stop: int) -> int:
    """Follow a shuffle of `order[start:stop]`. Returns the change in the sum of column OVER."""
    node, uses, value, live = tables.node, tables.uses, tables.value, pressure.live
    for position in range(start, stop):
        for use in range(node[order[position]].uses_at, node[order[position] + 1].uses_at):
            if pressure.last_read[uses[use]] < stop:
                pressure.last_read[uses[use]] = position
    change = 0
    for position in range(start, stop):
        i, row = order[position], position + 1
        for file in range(FILE_COUNT):
            unread = node[order[position - 1]].unread[file] if position else 0
            live[row, file] = live[position, file] - unread + node[i].born[file]
        for use in range(node[i].uses_at, node[i + 1].uses_at):
            if pressure.last_read[uses[use]] == position and not value[uses[use]].live_out:
                live[row, value[uses[use]].file] -= value[uses[use]].width
        over = over_caps(tables.caps, live[row, SGPR], live[row, VGPR], live[row, AGPR])
        change += over - live[row, OVER]
        live[row, OVER] = over
    return change


@inner
def trace(tables: Tables, pressure: Pressure, order: Ints) -> int:
    """Follow a new order from its start. Returns the sum of column OVER."""
    for row in range(len(pressure.live)):
        pressure.live[row, OVER] = 0
    for file in range(FILE_COUNT):
        pressure.live[0, file] = tables.live_on_entry[file]
    for value in range(len(pressure.last_read)):
        pressure.last_read[value] = 0
    return retrace(tables, pressure, order, 0, len(order))


@inner
def excess(tables: Tables, pressure: Pressure) -> int:
    """Set the peaks of the traced order, and return by how much they pass their caps."""
    live, peak = pressure.live, pressure.peak
    total = 0
    for pool in range(POOL_COUNT):
        highest = 0
        for row in range(len(live)):
            lanes = live[row, VGPR] + live[row, AGPR] if pool == VECTOR else live[row, pool]
            highest = max(highest, lanes)
        peak[pool] = highest
        total += max(0, highest - tables.caps[pool])
    return total
