"""Reorders and renames finished code, whichever compiler or person wrote it.

`bodies` cuts a kernel up, `webs` finds the registers that may be renamed, and `memory_order` what
must stay in order in memory. `lifting` makes a solver's problem of that. `search` looks for an
order with its `assignment` of registers, `rewrite` puts both into the text, and `waits` adds the
waits and no-ops that the new code needs. Start reading at `transform`.
"""
