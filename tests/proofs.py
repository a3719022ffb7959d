"""Small functions written on one line, and what the static proof makes of two of them."""

from wavesched.checks.values import unproved_change
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program

ENTER, LEAVE = "s_and_saveexec_b64 s[10:11], s[8:9]", "s_or_b64 exec, exec, s[10:11]"


def function_of(code, cpu="gfx942"):
    """Instructions are parted by semicolons. `use v3` stores the register."""
    lines = [line.strip() for line in code.split(";") if line.strip()]
    lines = [_use(line[4:], cpu) if line.startswith("use ") else line for line in lines]
    text = "\n".join(["k:", *lines, "s_endpgm"])
    return read_program(
        text.replace("HAND", ";;#ASMSTART\n").replace("END", "\n;;#ASMEND"), cpu
    ).function("k")


def _use(register, cpu):
    store = "ds_store_b32" if cpu.startswith(("gfx11", "gfx12")) else "ds_write_b32"
    if register.startswith(("v", "a")) and register != "vcc_lo":
        return f"{store} v100, {register}"
    return f"v_mov_b32 v101, {register}\n{store} v100, v101"


def objection(old, new, cpu="gfx942"):
    return unproved_change(function_of(old, cpu), function_of(new, cpu), load_machine(cpu))


def masked(body, label=None):
    skip, landing = (f"s_cbranch_execz {label}", f"{label}:") if label else ("", "")
    return f"{ENTER}; {skip}; {body}; {landing}; {LEAVE}"
