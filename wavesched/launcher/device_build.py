"""How the user's compiler made one code object, and how to make it again from other assembly."""

import os
import re
import shutil
import struct
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wavesched.errors import ToolError
from wavesched.launcher.driver_jobs import Job

# Clang names a symbol after a hash of the source's path and of every option, even `-o`. It is
# made the same in all that we search and store, so that a result can serve other builds too.
_UNIT_ID = re.compile(r"\b__hip_cuid_[0-9a-f]+\b")
_ANY_UNIT_ID = "__hip_cuid_0"
_NAME_OF_SOURCE = re.compile(r"^(; ModuleID|source_filename) = .*\n", re.MULTILINE)

# What a compile or a link writes beside its code. Running it again must leave those files alone.
_OUTPUT_OPTIONS = {
    "-o",
    "-MT",
    "-dependency-dot",
    "-dependency-file",
    "-diagnostic-log-file",
    "-header-include-file",
    "-opt-record-file",
    "-serialize-diagnostic-file",
    "-split-dwarf-output",
    "-stack-usage-file",
}
_OUTPUT_FLAGS = ("-MP", "-MV", "-ftime-trace", "-save-temps", "--save-temps", "-stats-file=")
_ACTIONS = ("-emit-obj", "-S")
# Older drivers add this to every compile. It means nothing on a GPU, and llc no longer knows it.
_OBSOLETE_OPTION = "-treat-scalable-fixed-error-as-warning"


@dataclass(frozen=True)
class DeviceBuild:
    compile: Job  # made `linked_file`, or the assembly that it was assembled from
    link: Job
    linked_file: str  # an object file, or bitcode from which the linker generates the code
    scratch: Path

    @classmethod
    def find(cls, link: Job, jobs: Sequence[Job], scratch: Path) -> "DeviceBuild | None":
        """None unless `link` takes what just one of `jobs` has compiled, with optimization.

        Files are matched by content, as the new offload driver hands the linker copies.
        """
        words = link.without(_OUTPUT_OPTIONS).arguments
        inputs = {Path(word).read_bytes(): word for word in words if _is_file(word)}
        makers = {job.value("-o"): job for job in jobs if job.is_for_gpu}
        found = {}
        for output, job in makers.items():
            if _is_file(output) and (name := inputs.get(Path(output).read_bytes())):
                found[name] = makers.get(job.arguments[-1]) if "-cc1as" in job.arguments else job
        if len(found) != 1:
            return None
        ((name, maker),) = found.items()
        if maker is None or not maker.is_optimizing or "-fgpu-rdc" in maker.arguments:
            return None
        can_run_again = _is_file(maker.arguments[-1])  # standard input has been used up
        return cls(maker, link, name, scratch) if can_run_again else None

    @property
    def source(self) -> str:
        return self.compile.value("-main-file-name")

    @property
    def target_id(self) -> str:
        features = {name[1:]: name[0] for name in self.compile.values("-target-feature")}
        settings = [name + features[name] for name in ("sramecc", "xnack") if name in features]
        return ":".join([self.compile.value("-target-cpu"), *settings])

    @property
    def llvm_options(self) -> list[str]:
        """What the code generator is told that the IR does not record."""
        fuses_freely = self.compile.value("-ffp-contract=") == "fast"
        options = [one for one in self.compile.values("-mllvm") if one != _OBSOLETE_OPTION]
        return [*options, *["-fp-contract=fast"] * fuses_freely]

    @cached_property
    def code_object(self) -> bytes:
        """The compiler's own."""
        return Path(self.link.value("-o")).read_bytes()

    @cached_property
    def is_generated_by_linker(self) -> bool:
        return not Path(self.linked_file).read_bytes().startswith(b"\x7fELF")

    @cached_property
    def fingerprint(self) -> bytes:
        return _contents(self.code_object, with_data=True)

    def inputs(self) -> Iterator[str | bytes]:
        """All that the code depends on, but for the `headers`."""
        for job in self.compile, self.link:
            yield program_identity(job.program)
            for word in job.without(_OUTPUT_OPTIONS, ("-cuid=",)).arguments:
                if word != self.linked_file or self.is_generated_by_linker:
                    yield Path(word).read_bytes() if _is_file(word) else word
        yield from (self.compile.arguments[-1], os.fspath(Path.cwd()))  # headers are found by them

    @cached_property
    def irs(self) -> list[str]:
        """What the code generator was given, for each object file. The linker may make several."""
        if self.is_generated_by_linker:
            triple = self.compile.value("-triple")
            reader = Job(self.compile.program, ["-cc1", "-triple", triple, "-disable-llvm-passes"])
            jobs = [reader.plus(bitcode) for _, bitcode in self._partitions]
        else:
            listing = ("-dependency-file", self._rule, "-MT", "code", "-sys-header-deps")
            jobs = [self._compile_again.plus(*listing)]
        return [_NAME_OF_SOURCE.sub("", _printed(job.plus("-emit-llvm"))) for job in jobs]

    def headers(self) -> list[str]:
        """The files that the compiler has read to make `irs`."""
        if not (self.irs and self._rule.exists()):
            return []
        rule = os.fsdecode(self._rule.read_bytes()).replace("\\\n", " ")
        words = re.findall(r"(?:\\ |\S)+", rule)[1:]
        return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words]

    def assemblies(self) -> list[str]:
        """The compiler's own code as text, for each of `irs`."""
        if self.is_generated_by_linker:
            texts = [_portable(listing.read_bytes()) for listing, _ in self._partitions]
        else:
            texts = [_printed(self._compile_again.plus("-S"))]
        # Data is left out, as an assembler may count a few more SGPRs in a kernel's descriptor.
        codes = self.relinked(texts), self.code_object
        if len({_contents(code, with_data=False) for code in codes}) > 1:
            raise ToolError("its assembly does not give the code that it has compiled")
        return texts

    @property
    def _compile_again(self) -> Job:
        return self.compile.without(_OUTPUT_OPTIONS, _OUTPUT_FLAGS + _ACTIONS)

    @cached_property
    def _partitions(self) -> list[tuple[Path, Path]]:
        """The assembly and the bitcode of each part into which the linker divides the module."""
        again = self.link.without(_OUTPUT_OPTIONS, _OUTPUT_FLAGS)
        _run(again.plus("--lto-emit-asm", "--save-temps", "-o", self.scratch / "part"))
        listings = {
            int(name[1] or 0): path
            for path in self.scratch.iterdir()
            if (name := re.fullmatch(r"part(?:\.lto\.)?(\d*)(?:\.?s)?", path.name))
        }
        return [
            (path, self.scratch / f"part.{number}.5.precodegen.bc")
            for number, path in sorted(listings.items())
        ]

    @property
    def _rule(self) -> Path:
        return self.scratch / "headers.d"

    def relinked(self, assemblies: Sequence[str]) -> bytes:
        """The code object that the user's assembler and linker make of these texts."""
        own_id = _UNIT_ID.search(self.code_object.decode("latin-1"))
        assembler = self._assembler
        if self.compile.value("-split-dwarf-output"):
            assembler = assembler.plus("-split-dwarf-output", self._split_dwarf)
        objects = [self.scratch / f"unit{number}.o" for number in range(len(assemblies))]
        for text, path in zip(assemblies, objects, strict=True):
            _run(assembler.plus("-o", path), _UNIT_ID.sub(own_id[0], text) if own_id else text)
        words = self.link.without(_OUTPUT_OPTIONS, _OUTPUT_FLAGS).arguments
        place = words.index(self.linked_file)
        words[place : place + 1] = map(str, objects)
        _run(Job(self.link.program, words).plus("-o", output := self.scratch / "code.hsaco"))
        return output.read_bytes()

    def assembled(self, assembly: str) -> bytes:
        return _run(self._assembler.plus("-o", "-"), assembly)

    @property
    def _assembler(self) -> Job:
        """The job that `-save-temps` would have the driver run, reading standard input."""
        words = ["-cc1as", "-filetype", "obj", "-mrelocation-model", "pic", "-"]
        for option in "-triple", "-target-cpu", "-target-feature":
            words += [word for value in self.compile.values(option) for word in (option, value)]
        for option in "-dwarf-version=", "-fdebug-compilation-dir=", "--compress-debug-sections=":
            words += [option + value for value in self.compile.values(option)]
        for value in self.compile.values("-mllvm"):
            words += ["-mllvm", value] * ("amdhsa-code-object-version" in value)
        return Job(self.compile.program, words)

    @property
    def _split_dwarf(self) -> Path:
        return self.scratch / "code.dwo"

    def install(self, code_object: bytes) -> None:
        """Puts the result of the last `relinked` in the place of the compiler's own."""
        if self._split_dwarf.exists():
            _replace(
                Path(self.compile.value("-split-dwarf-output")), self._split_dwarf.read_bytes()
            )
        _replace(Path(self.link.value("-o")), code_object)


def has_functions(assembly: str) -> bool:
    return ",@function\n" in assembly


def _contents(code_object: bytes, *, with_data: bool) -> bytes:
    """The instructions and metadata of an ELF file. Its data comes with its sections' names.

    Importing pyelftools for this would take longer than all else in a cached compile.
    """
    program_bits, note, is_loaded, is_executed = 1, 7, 2, 4
    table, entry_size, count, names = struct.unpack_from("<40xQ10xHHH", code_object)
    parts = []
    for index in range(count):
        entry = struct.unpack_from("<4xIQ8xQQ", code_object, table + index * entry_size)
        kind, flags, start, size = entry
        is_data = (kind == program_bits and flags & is_loaded) or index == names
        if kind == note or flags & is_executed or (with_data and is_data):
            parts.append(code_object[start : start + size])
    return b"".join(parts)


def program_identity(name: str) -> str:
    """Changes when the program is replaced, and unlike `--version` costs no time."""
    status = Path(found).stat() if (found := shutil.which(name)) else None
    return f"{status.st_size} {status.st_mtime_ns}" if status else "absent"


def _run(job: Job, text: str = "") -> bytes:
    """The user has already seen whatever this prints, from the compiler's own run of it."""
    done = subprocess.run(job.command, input=os.fsencode(text), capture_output=True, check=False)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        cause = next((line for line in lines if "error" in line), f"status {done.returncode}")
        raise ToolError(f"{Path(job.program).name} failed: {cause.rpartition('error: ')[2]}")
    return done.stdout


def _printed(job: Job) -> str:
    return _portable(_run(job.plus("-o", "-")))


def _portable(text: bytes) -> str:
    return _UNIT_ID.sub(_ANY_UNIT_ID, os.fsdecode(text))


def _is_file(word: str) -> bool:
    return os.path.isfile(word)  # noqa: PTH113 (pathlib raises if the word is too long for a name)


def _replace(path: Path, content: bytes) -> None:
    """As `files.write_whole`, which is too slow to import, but the file keeps its permissions."""
    target = path.resolve()
    draft = target.with_name(f".wavesched-{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
