"""A good file of each format, each command that reads it, and the command line in this process."""

import io
from contextlib import redirect_stdout
from functools import cache

from support import EXAMPLES, KERNELS, ROOT

import wavesched
from wavesched.cli.app import app
from wavesched.errors import InputError, ToolError, one_line
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.extract import region_json
from wavesched.toolchain.embedded import compile_embedded

KERNEL = KERNELS / "pipeline_missed.ll"
REGION = EXAMPLES / "pipeline_impossible.json"
LOOPS = EXAMPLES / "lsr_loop.json"
CONFIGS = ROOT / "wavesched" / "configs"
NO_SEARCH = ("--time-limit", "0")
FILE = object()  # stands for the file under test


def _compiled(*options):
    return compile_embedded(load_module(KERNEL), *options).text


def _extracted():
    return region_json(wavesched.regions(KERNEL)[0])


_MAKERS = {
    "region.json": REGION.read_text,
    "extracted.json": _extracted,
    "result.json": lambda: wavesched.solve(REGION, rounds=1).model_dump_json(indent=1),
    "kernel.ll": KERNEL.read_text,
    "rows.ll": (EXAMPLES / "lsr_rows.ll").read_text,
    "early.mir": lambda: _compiled("-stop-before=machine-scheduler"),
    "late.mir": lambda: _compiled("-stop-before=post-RA-hazard-rec"),
    "kernel.s": _compiled,
    "machine.toml": lambda: (CONFIGS / "gpus/gfx8.toml").read_text(),
    "rules.toml": (CONFIGS / "hazards/gfx950.toml").read_text,
    "loops.json": LOOPS.read_text,
    "measured.json": (EXAMPLES / "lsr_candidates.json").read_text,
    "order.toml": (CONFIGS / "lsr/orders/gfx9.toml").read_text,
}

# A sample, and the arguments of a command that reads it.
USES = {
    "solve region": ("region.json", "solve", FILE, *NO_SEARCH),
    "compare extracted": ("extracted.json", "compare", FILE, *NO_SEARCH),
    "pipeline region": ("region.json", "pipeline", FILE),
    "check region": ("region.json", "check", FILE, "result.json"),
    "check result": ("result.json", "check", REGION, FILE),
    "solve mir": ("early.mir", "solve", FILE, *NO_SEARCH),
    "pipeline mir": ("early.mir", "pipeline", FILE, *NO_SEARCH),
    "extract mir": ("late.mir", "extract", FILE, "--phase", "post-ra", "-o", "regions"),
    "hazards mir": ("late.mir", "hazards", FILE, "-o", "padded.mir"),
    "hazards assembly": ("kernel.s", "hazards", FILE, "-o", "padded.s"),
    "machine": ("machine.toml", "solve", "extracted.json", "--machine", FILE, *NO_SEARCH),
    "hazard rules": ("rules.toml", "hazards", "kernel.s", "--machine", "with-rules.toml"),
    "lsr rank loops": ("loops.json", "lsr", "rank", FILE, "--formulae"),
    "lsr rank measured": ("measured.json", "lsr", "rank", FILE),
    "lsr tune measured": ("measured.json", "lsr", "tune", FILE),
    "lsr order": ("order.toml", "lsr", "rank", LOOPS, "--order", FILE),
}
IR_USES = {
    "solve ir": ("kernel.ll", "solve", FILE, *NO_SEARCH),
    "compare ir": ("kernel.ll", "compare", FILE, *NO_SEARCH),
    "extract ir": ("kernel.ll", "extract", FILE, "-o", "regions"),
    "pipeline ir": ("kernel.ll", "pipeline", FILE, *NO_SEARCH),
    "optimize": ("kernel.ll", "optimize", FILE, "-o", "out.s", *NO_SEARCH),
    "lsr rank ir": ("rows.ll", "lsr", "rank", FILE, "--top", "1"),
    "lsr tune ir": ("kernel.ll", "lsr", "tune", FILE),
}
ALL_USES = USES | IR_USES


@cache
def sample(name):
    return _MAKERS[name]()


def invoke(*arguments):
    """The exit status, and the output or else the error. Any other exception is a bug."""
    try:
        with redirect_stdout(io.StringIO()) as output:
            status = app(list(map(str, arguments)), standalone_mode=False)
    except (InputError, ToolError) as error:
        assert not output.getvalue()
        return 2, one_line(error)
    return status or 0, output.getvalue()


def use(name, path, *more):
    """Run one of the uses on `path`. Its other files are written to the current directory."""
    _, *arguments = ALL_USES[name]
    for other in filter(_MAKERS.__contains__, arguments):
        path.cwd().joinpath(other).write_text(sample(other))
    path.cwd().joinpath("with-rules.toml").write_text(f'hazards = "{path}"')
    return invoke(*(path if one is FILE else one for one in arguments), *more)
