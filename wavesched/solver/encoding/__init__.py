"""The CP-SAT models. Importing them loads OR-Tools, so it is put off until a region needs it.

Each rule is labelled. A *defining* rule restates the simulator or relaxes it, so every legal order
satisfies it. An *implied* rule follows from those. A *dominance* rule removes some solutions but
keeps an optimal one. A bound of these models therefore holds for the simulator, while an order that
they give must be simulated again.
"""
