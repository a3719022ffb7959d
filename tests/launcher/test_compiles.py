"""Single compiles through the launcher, beside the same compiles without it."""

import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from hip_builds import (
    LIBRARY,
    WITHOUT_ROCM,
    assert_optimized,
    call,
    embedded_code,
    instructions,
    program,
    records,
)
from support import error_of, eventually, run

from wavesched.cache import Store
from wavesched.launcher.command import may_link_device_code

LAUNCHER = ("wavesched", "cc", "--effort=0.02", "--report=gains")
CPU = "gfx90a"
TINY = "#include <hip/hip_runtime.h>\n__global__ void fill(float *out) { out[threadIdx.x] = 1; }\n"
# Under -g, clang 19 prints the bytes of this constant as they are, which is not UTF-8.
STEP = "__global__ void step(float *at) { float size = -1.5f; at[threadIdx.x] += size; }\n"


@pytest.fixture
def clang():
    shutil.copy(LIBRARY / "scores.hip", ".")
    return [program("clang++-22"), *WITHOUT_ROCM, "-O3", f"--offload-arch={CPU}"]


def both(*command, status=0):
    """Runs a command that writes `out` without the launcher and with it. `plain` is the first's."""
    plain = call(*command, status=status)
    if Path("out").exists():
        Path("out").rename("plain")
    return plain, call(*LAUNCHER, *command, status=status)


def assert_untouched():
    assert Path("out").read_bytes() == Path("plain").read_bytes()


def test_diagnostics_and_dependency_files_are_the_compilers_own(clang):
    Path("odd $name#.h").write_text('#warning "from the header"\n')
    Path("my sources").mkdir()
    source = shutil.copy("scores.hip", 'my sources/a "b".hip')
    # So many macros make the driver hand its own jobs a response file too.
    macros = " ".join(f"-DUNUSED_{number}={'x' * 200}" for number in range(700))
    Path("flags").write_text(f"-include 'odd $name#.h' {macros}")
    command = (*clang, "@flags", "-MD", "-MP", "-c", source, "-o", "out")
    plain = call(*command)
    Path("out").rename("plain")
    rule = Path("out.d").read_text()
    Path("out.d").unlink()
    ours = call(*LAUNCHER, *command)
    assert (ours.stdout, ours.stderr, Path("out.d").read_text()) == ("", plain.stderr, rule)
    assert "from the header" in ours.stderr
    assert_optimized("plain", "out", CPU)


@pytest.mark.parametrize("side", ["ifdef", "ifndef"])
def test_a_failed_compile_has_the_compilers_status_and_leaves_no_output(clang, side):
    with Path("scores.hip").open("a") as source:
        source.write(f"#{side} __HIP_DEVICE_COMPILE__\n#error broken\n#endif\n")
    plain, ours = both(*clang, "-c", "scores.hip", "-o", "out", status=1)
    assert ours.stderr == plain.stderr != ""
    assert not Path("out").exists()


@pytest.mark.parametrize("flags", ["--offload-compress", "--offload-new-driver"])
def test_other_ways_to_a_code_object(clang, flags):
    _, ours = both(*clang, flags, "-c", "scores.hip", "-o", "out")
    assert ours.stderr == ""
    assert_optimized("plain", "out", CPU)


def test_debug_information_target_ids_and_saved_files_stay(clang):
    target = f"{CPU}:sramecc+:xnack-"
    flags = (f"--offload-arch={target}", "-g", "-save-temps")
    both(*clang[:-1], *flags, "-c", "scores.hip", "-o", "out")
    assert "score_sums:" in Path(f"scores-hip-amdgcn-amd-amdhsa-{target}.s").read_text()
    assert_optimized("plain", "out", target)
    code, dump = embedded_code("out", target), program("llvm-dwarfdump-22")
    assert "No errors" in call(dump, "--verify", code).stdout
    assert "scores.hip" in call(dump, "--debug-line", code).stdout
    assert [record["cpu"] for record in records("gains")] == [target]


def test_an_older_clang_gains_on_rdna_through_its_ir(clang):
    """Only llc makes candidates there, and they must go into text that clang 19 can assemble."""
    Path("two.hip").write_text(TINY + STEP)
    older = (program("clang++-19"), *clang[1:-1], "--offload-arch=gfx1100")
    _, ours = both(*older, "-g", "-c", "two.hip", "-o", "out")
    assert ours.stderr == ""
    assert_optimized("plain", "out", "gfx1100")
    (functions,) = (record["functions"] for record in records("gains"))
    assert [one["kept_because"] for one in functions] == [None, None]
    assert ["LLVM 22"] in [one["steps"][:1] for one in functions]


def test_several_sources_are_compiled_and_linked_in_one_command(clang):
    Path("host.cpp").write_text('extern "C" int answer() { return 42; }\n')
    sources = ("scores.hip", "-x", "c++", "host.cpp")
    both(*clang, "-shared", "-fPIC", "-fuse-ld=lld", "-no-hip-rt", *sources, "-o", "out")
    assert "answer" in call("nm", "-D", "out").stdout
    assert_optimized("plain", "out", CPU)


@pytest.mark.parametrize(
    "flags",
    ["-E", "-M", "-c -O0", "-c -fgpu-rdc", "-c --offload-host-only", "-S --offload-device-only"],
)
def test_modes_that_we_do_not_serve_give_the_same_bytes(clang, flags):
    plain, ours = both(*clang, *flags.split(), "scores.hip", "-o", "out")
    assert_untouched()
    assert ours.stderr == plain.stderr
    assert not Path("gains").exists()


@pytest.mark.parametrize(
    ("command", "may"),
    [
        ("clang++ -c a.hip", True),
        ("clang++ -xhip --offload-arch=gfx942 -c a.cpp -Xlinker -E", True),
        ("hipcc -c a.cpp", True),
        ("my-wrapper -c a.cpp", True),
        ("ccache clang++ -fgpu-rdc -fno-gpu-rdc -c a.hip", True),
        ("clang++-22 -c a.cpp", False),
        ("x86_64-linux-gnu-g++ -c a.cpp", False),
        ("hipcc --hip-link a.o b.o -o a.so", False),
        ("hipcc -c a.cpp @rdc", False),
    ],
)
def test_which_commands_pass_straight_through(command, may):
    Path("rdc").write_text('"-fgpu-rdc"\r\n')
    assert may_link_device_code(command.split()) is may


def test_a_host_compile_reads_standard_input_and_loads_next_to_nothing(clang):
    command = (
        sys.executable,
        "-X",
        "importtime",
        "-m",
        *LAUNCHER,
        clang[0],
        "-xc",
        "-S",
        "-",
        "-o-",
    )
    done = call(*command, input="int answer(void) { return 42; }")
    assert "answer:" in done.stdout
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "wavesched.launcher.launch" in loaded
    assert not loaded & {"typer", "pydantic", "numpy", "subprocess", "wavesched.cache"}


def test_the_drivers_jobs_are_still_listed(clang):
    plain, ours = both(*clang, "-v", "-c", "scores.hip", "-o", "out")
    assert ours.stderr.count("-main-file-name") == plain.stderr.count("-main-file-name") == 2


def test_a_result_serves_other_folders_and_names_with_the_same_bytes_each_time(clang):
    command = (*LAUNCHER, *clang, "-c")
    call(*command, "scores.hip", "-o", "first")
    first = Path("first").read_bytes()
    call(*command, "scores.hip", "-o", "first")
    assert Path("first").read_bytes() == first
    Path("elsewhere").mkdir()
    call(*command, shutil.copy("scores.hip", "elsewhere/renamed.hip"), "-o", "second")
    assert [record["cached"] for record in records("gains")[1:]] == [True, True]
    codes = [embedded_code(name, CPU) for name in ("first", "second")]
    assert instructions(codes[0]) == instructions(codes[1])
    for code, host in zip(codes, ("first", "second"), strict=True):
        (own_id,) = (word for word in call("nm", host).stdout.split() if "__hip_cuid_" in word)
        assert own_id.encode() in code.read_bytes()


def test_equal_compiles_search_once_and_a_changed_header_searches_again(clang):
    Path("tiny.hip").write_text(TINY.replace("*out)", "*out, const float *PROMISE unused)"))
    Path("promise.h").write_text("#define PROMISE __attribute__((align_value(64)))\n")
    command = [*LAUNCHER, *clang, "-include", "promise.h", "-c", "tiny.hip", "-o"]
    running = [subprocess.Popen([*command, name]) for name in ("first", "second")]
    assert [process.wait() for process in running] == [0, 0]
    assert sorted(record["cached"] for record in records("gains")) == [False, True]
    # The compiler's code stays as it was, but what we may assume does not.
    before = Path("first").read_bytes()
    Path("promise.h").write_text("#define PROMISE\n")
    call(*command, "first")
    assert Path("first").read_bytes() == before
    assert records("gains")[-1]["cached"] is False


def test_the_cache_drops_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setenv("WAVESCHED_CACHE_MEGABYTES", "1")
    store, content = Store(Path("cache")), random.Random(0).randbytes(400_000)
    for moment, key in enumerate("ab"):
        store.write(key, content)
        os.utime(store.folder / key, (moment, moment))
    assert store.read("a") == content
    store.write("c", content)
    assert sorted(path.name for path in store.folder.iterdir()) == ["a", "c"]


def test_when_our_work_fails_the_build_gets_the_compilers_code_and_one_warning(clang, monkeypatch):
    Path("broken").mkdir()
    Path("broken/numpy.py").write_text("import os\nos.kill(os.getpid(), 9)\n")
    monkeypatch.setenv("PYTHONPATH", "broken", prepend=os.pathsep)
    monkeypatch.setenv("WAVESCHED_CACHE_DIR", "cache")
    _, ours = both(*clang, "--offload-arch=gfx942", "-c", "scores.hip", "-o", "out")
    assert_untouched()
    assert ours.stderr == (
        "wavesched: warning: scores.hip for gfx90a: keeping the compiler's own code: "
        "its process died: Killed\n"
    )


def test_a_cache_that_cannot_be_written_costs_one_warning(clang, monkeypatch):
    monkeypatch.setenv("WAVESCHED_CACHE_DIR", "scores.hip/cache")
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    Path("host.hip").write_text("int answer() { return 42; }\n")
    _, ours = both(*clang, "--offload-arch=gfx942", "-c", "host.hip", "-o", "out")
    assert_untouched()
    assert ours.stderr.count("\n") == ours.stderr.count("warning: cannot use the cache") == 1
    assert len(records("gains")) == 2


def test_a_linker_that_the_command_names_is_reported(clang):
    _, ours = both(*clang, f"-B{Path(clang[0]).resolve().parent}", "-c", "scores.hip", "-o", "out")
    assert_untouched()
    assert ours.stderr.count("\n") == ours.stderr.count("the command names") == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_search_and_leaves_no_output(clang, number, monkeypatch):
    monkeypatch.setenv("WAVESCHED_CACHE_DIR", "cache")
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    command = ["wavesched", "cc", "--effort=1000", *clang, "-c", "scores.hip", "-o", "out"]
    launcher = psutil.Popen(command, stderr=subprocess.DEVNULL)

    def all_once_searching():
        try:
            children = launcher.children(recursive=True)
            return any("serve()" in "".join(one.cmdline()) for one in children) and children
        except psutil.Error:
            return None

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    children = eventually(all_once_searching)
    launcher.send_signal(number)
    assert launcher.wait() == -number
    eventually(lambda: all(map(has_ended, children)), seconds=30)
    assert not Path("out").exists()


def test_ccache_keeps_our_objects_apart_from_plain_ones(clang, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(Path("ccache").absolute()))
    command = (program("ccache"), *clang, "-c", "scores.hip", "-o", "out")
    both(*command)
    ours = Path("out").read_bytes()
    assert_optimized("plain", "out", CPU)
    call(*LAUNCHER, *command)
    assert Path("out").read_bytes() == ours
    assert len(records("gains")) == 1  # ccache has answered
    call(*command)
    assert_untouched()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a compiler"),
        (["--effort", "much", "clang"], "--effort: expected a number"),
        (["--efort=2", "clang"], "unrecognized arguments: --efort=2"),
        (["no-such-compiler", "-c", "a.hip"], "cannot run no-such-compiler: No such file"),
        (["no-such-compiler", "-E", "a.c"], "cannot run no-such-compiler: No such file"),
    ],
)
def test_a_wrong_use_is_named(arguments, message):
    assert message in error_of("cc", *arguments)


def test_the_version_names_both_llvms(llc):
    own, embedded, installed = run("--version").stdout.split("\n", 2)
    assert own.startswith("wavesched 0.")
    assert embedded.startswith("embedded LLVM 22.")
    assert installed.startswith("installed LLVM 22.") and llc.path in installed
    assert "not found" in run("--version", env=os.environ | {"WAVESCHED_LLC": "none"}).stdout
