"""Random kernels that are free of races and of undefined behaviour, whatever their arguments.

A kernel takes an input, an output in which each thread owns `SLOTS` words, counters that are only
changed by commuting atomics, and two integers that bound its loops.
"""

from dataclasses import dataclass
from random import Random

from generated.arithmetic import Arithmetic
from generated.builder import SUFFIXES, is_float

NAME = "generated"
THREADS = 96  # so that a wave of 64 is partly empty
SLOTS, INPUT_WORDS, COUNTERS = 32, 4096, 32
FEATURES = (
    "floats", "widths", "loops", "branches", "exits", "barriers", "lanes", "stack", "flat", "calls",
    "atomics", "volatile", "buffers", "asm", "pressure",
)  # fmt: skip
TARGETS = (
    *((cpu, 64) for cpu in ("gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950")),
    *((cpu, size) for cpu in ("gfx1010", "gfx1030", "gfx1100", "gfx1201") for size in (32, 64)),
    ("gfx1250", 32),
)

GLOBAL, LDS, STACK = (f"ptr addrspace({space})" for space in (1, 3, 5))
_ATOMICS = ("add", "xor", "or", "umax", "smin")
# A DPP control, and the bits of its lane's number that a thread flips to find its source.
_DPP_FLIPS = ((0xB1, 1), (0x4E, 2), (0x1B, 3), (0x141, 7), (0x140, 15), (0x128, 8))


@dataclass(frozen=True)
class Generated:
    seed: int
    cpu: str
    wave_size: int
    features: frozenset[str]
    text: str
    threads: int = THREADS


def generate(seed, target=None, features=None, statements=10):
    """The kernel of `seed`. By default the seed also chooses the target and the features."""
    random = Random(seed)
    cpu, wave_size = target or TARGETS[seed % len(TARGETS)]
    chosen = {name for name in FEATURES if random.random() < (0.85 if name == "loops" else 0.4)}
    features = frozenset(chosen if features is None else features)
    is_crowded = "pressure" in features and "calls" not in features
    limits = '"amdgpu-num-vgpr"="28" "amdgpu-num-sgpr"="40"' * is_crowded
    callee = Writer(random, cpu, features & {"floats", "branches", "stack", "volatile", "loops"})
    functions = callee.callee() if "calls" in features else ""
    functions += Writer(random, cpu, features).kernel(statements)
    text = module_text(functions, cpu, wave_size, THREADS, limits)
    return Generated(seed, cpu, wave_size, features, text)


def module_text(functions, cpu, wave_size, threads, limits):
    attributes = f'nounwind "target-cpu"="{cpu}" "target-features"="+wavefrontsize{wave_size}"'
    size = f'"amdgpu-flat-work-group-size"="{threads},{threads}"'
    return f"""target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [{2 * threads} x i32] poison, align 16

{functions}
attributes #0 = {{ convergent {attributes} {size} {limits} }}
attributes #1 = {{ noinline {attributes} }}
!0 = !{{i32 {threads}, i32 1, i32 1}}
"""


class Writer(Arithmetic):
    def __init__(self, random, cpu, features, threads=THREADS):
        super().__init__(random)
        self.cpu, self.features, self.threads = cpu, features, threads
        self.counters = []  # of the loops around this point
        self.converged = True  # whether every thread of the workgroup comes here together
        self.leave_if = None  # leaves the innermost loop, if threads may do that apart
        self.depth = 0
        self.stack_words = random.choice((4, 8, 16, 64))

    def kernel(self, statements):
        self.do("%tid = call i32 @llvm.amdgcn.workitem.id.x()", "%tid = add i32 %thread, 0")
        self.do("%group = call i32 @llvm.amdgcn.workgroup.id.x()", "%group = add i32 %block, 0")
        first = self.let(f"mul i32 %group, {self.threads}")
        index = self.let(f"mul i32 {self.let(f'add i32 {first}, %tid')}, {SLOTS}")
        self.do(f"%own = getelementptr i32, {GLOBAL} %out, i32 {index}")
        self._begin("%tid", self.let("mul i32 %n, -1640531535"), self._load("i32", "%tid"))
        held = self._hold() if "pressure" in self.features else []
        self._statements(statements)
        for slot, (value, kind) in enumerate(zip(self.values, self.types, strict=True)):
            self._store(self.digest(value, kind), SLOTS - 1 - slot)
        for vector in held:
            self._release(vector)
        self.do("ret void")
        noalias = self.random.choice(("", " noalias"))
        pointers = ", ".join(f"{GLOBAL}{noalias} %{name}" for name in ("in", "out", "counters"))
        head = f"define amdgpu_kernel void @{NAME}({pointers}, i32 %n, i32 %m)"
        return "\n".join([head + " #0 !reqd_work_group_size !0 {", *self.lines, "}\n"])

    def callee(self):
        self.converged, self.depth = False, 1
        self._begin("%a", "%n")
        self._statements(3)
        result = "%a"
        for value, kind in zip(self.values, self.types, strict=True):
            result = self.let(f"add i32 {result}, {self.digest(value, kind)}")
        self.do(f"ret i32 {result}")
        parameters = f"{GLOBAL} %in, {GLOBAL} %own, i32 %tid, i32 %n, i32 %m, i32 %a"
        return "\n".join([f"define internal i32 @callee({parameters}) #1 {{", *self.lines, "}\n"])

    def _begin(self, *words):
        if "stack" in self.features:
            align = self.random.choice((4, 16, 128))
            self.do(f"%stack = alloca [{self.stack_words} x i32], align {align}, addrspace(5)")
            size = 4 * self.stack_words
            self.do(
                f"call void @llvm.memset.p5.i32({STACK} align 4 %stack, i8 3, i32 {size}, i1 0)"
            )
        for word in words:
            self.declare("i32", word)
        kinds = []
        if "widths" in self.features:
            kinds += self.random.sample([k for k in SUFFIXES if not is_float(k)], 2)
        if "floats" in self.features:
            kinds += self.random.sample([k for k in SUFFIXES if is_float(k)], 2)
        for kind in kinds:
            self.declare(kind, self.convert(self.random.choice(words), "i32", kind))

    def _menu(self):
        menu = [self._assign] * 4 + [self._read, self._read, self._write]
        offered = {
            "loops": [self._loop] * 2 * (self.depth < 2),
            "branches": [self._branch] * (self.depth < 3),
            "exits": [self._exit] * 3 * bool(self.leave_if),
            "barriers": [self._exchange] * 2 * self.converged,
            "lanes": [self._permute] * self.converged,
            "stack": [self._use_stack] * 2,
            "flat": [self._use_flat],
            "calls": [self._call],
            "atomics": [self._atomic],
            "buffers": [self._use_buffer],
            "asm": [self._asm],
        }
        return menu + [o for name, some in offered.items() if name in self.features for o in some]

    def _statements(self, count):
        menu = self._menu()
        chosen = [self.random.choice(menu) for _ in range(count)]
        if "loops" in self.features and not self.depth and self._loop not in chosen:
            chosen[count // 2] = self._loop
        for statement in chosen:
            statement()

    def _nested(self, count, converged, leave_if):
        outer = self.converged, self.leave_if
        self.converged, self.leave_if = self.converged and converged, leave_if
        self.depth += 1
        self._statements(count)
        self.depth -= 1
        self.converged, self.leave_if = outer

    def _absorb(self, value, source="i32"):
        """Make some variable depend on `value`."""
        index = self.random.randrange(len(self.types))
        kind, old = self.types[index], self.values[index]
        new = self.convert(value, source, kind)
        self.values[index] = self.let(f"{'fadd' if is_float(kind) else 'add'} {kind} {old}, {new}")

    def _word(self):
        index = self.random.randrange(len(self.types))
        return self.digest(self.values[index], self.types[index])

    def _below(self, limit):
        return self.let(f"and i32 {self.value('i32')}, {limit - 1}")

    def _volatile(self):
        return " volatile" * ("volatile" in self.features and self.random.random() < 0.4)

    def _assign(self):
        index = self.random.randrange(len(self.types))
        for _ in range(self.random.randint(1, 2)):
            self.values[index] = self.expression(self.types[index], self.values[index])

    def _input_index(self):
        """In a loop the index is affine in the counters, which gives LSR its work."""
        if not self.counters and self.random.random() < 0.5:
            return self._below(1024)
        index = self.random.choice(("%tid", "%tid", "5"))
        for counter in self.counters:
            step = self.let(f"mul nuw nsw i32 {counter}, {self.random.choice((1, 3, 64, 96))}")
            index = self.let(f"add nuw nsw i32 {index}, {step}")
        return self.let(f"add nuw nsw i32 {index}, {self.random.choice((0, 1, 16, 1100, 2500))}")

    def _load(self, kind, index):
        address = self.let(f"getelementptr inbounds i32, {GLOBAL} %in, i32 {index}")
        return self.let(f"load{self._volatile()} {kind}, {GLOBAL} {address}, align 4")

    def _read(self):
        kind = self.random.choice(("i32", "i32", "i8", "i16", "i64", "<2 x i16>"))
        self._absorb(self._load(kind, self._input_index()), kind)

    def _own_slot(self, slot=None):
        if slot is None:
            slot = self.random.choice([self.random.randrange(16), *self.counters, self._below(16)])
        return self.let(f"getelementptr inbounds i32, {GLOBAL} %own, i32 {slot}")

    def _store(self, word, slot):
        self.do(f"store i32 {word}, {GLOBAL} {self._own_slot(slot)}")

    def _write(self):
        kind = self.random.choice(("i32", "i32", "i8", "i16", "i64"))
        value = self.convert(self._word(), "i32", kind)
        self.do(f"store{self._volatile()} {kind} {value}, {GLOBAL} {self._own_slot()}, align 4")
        if self.random.random() < 0.4:
            self._absorb(self.let(f"load{self._volatile()} i32, {GLOBAL} {self._own_slot()}"))

    def _loop(self):
        together = "exits" not in self.features or self.random.random() < 0.3
        if together or self.random.random() < 0.5:
            bound = self.random.choice(("%n", "%m"))
            trips = self.intrinsic("smin", "i32", bound, self.random.randint(2, 4))
        else:
            trips = self._below(4)

        def body(counter, leave_if):
            self.counters.append(counter)
            self._read()
            self._nested(self.random.randint(2, 4), together, None if together else leave_if)
            if self.random.random() < 0.5:
                self._absorb(self.let(f"mul i32 {counter}, {self.constant('i32')}"))
            self.counters.pop()

        self.loop(trips, body)

    def _varied_condition(self):
        """One that holds for some threads and not for others, so that both ways run."""
        mixed = self.let(f"mul i32 {self.let(f'add i32 {self._word()}, %tid')}, -1640531535")
        return self.let(f"icmp slt i32 {mixed}, {self.random.choice((0, -(1 << 30)))}")

    def _branch(self):
        uniform = bool(self.counters) and self.random.random() < 0.3
        condition = (
            self.let(f"icmp eq i32 {self.counters[-1]}, 1") if uniform else self._varied_condition()
        )

        def arm():
            self._nested(self.random.randint(1, 2), uniform, self.leave_if)

        self.branch(condition, *[arm] * self.random.randint(1, 2))

    def _exit(self):
        self.leave_if(self._varied_condition())

    def _barrier(self):
        self.do('fence syncscope("workgroup") release')
        self.do("call void @llvm.amdgcn.s.barrier()", "call void %barrier()")
        self.do('fence syncscope("workgroup") acquire')

    def _in_tile(self, index):
        return self.let(f"getelementptr inbounds i32, {LDS} @tile, i32 {index}")

    def _exchange(self):
        self.do(f"store{self._volatile()} i32 {self._word()}, {LDS} {self._in_tile('%tid')}")
        self._barrier()
        if "atomics" in self.features and self.random.random() < 0.5:
            self._update(self.random.choice(_ATOMICS), LDS, self._in_tile(self._below(4)))
            self._barrier()
        for _ in range(self.random.randint(1, 3)):
            shifted = self.let(f"add i32 %tid, {self.random.randrange(self.threads)}")
            address = self._in_tile(self.let(f"urem i32 {shifted}, {self.threads}"))
            self._absorb(self.let(f"load i32, {LDS} {address}"))
        self._barrier()

    def _permute(self):
        word, (control, flip) = self._word(), self.random.choice(_DPP_FLIPS)
        dpp = f"update.dpp.i32(i32 9, i32 {word}, i32 {control}, i32 15, i32 15, i1 true)"
        source = self.let(f"xor i32 %tid, {flip}")
        if self.random.random() < 0.4:
            lane = self.random.randrange(32)
            dpp = f"readlane.i32(i32 {word}, i32 {lane})"
            size = self.let("call i32 @llvm.amdgcn.wavefrontsize()", "add i32 %wave_size, 0")
            source = self.let(f"and i32 %tid, {self.let(f'sub i32 0, {size}')}")
            source = self.let(f"add i32 {source}, {lane}")
        host = f"call i32 %shuffle(i32 %tid, i32 {word}, i32 {source})"
        self._absorb(self.let(f"call i32 @llvm.amdgcn.{dpp}", host))

    def _in_stack(self):
        index = self.random.choice([self._below(self.stack_words), 1, *self.counters])
        return self.let(f"getelementptr inbounds i32, {STACK} %stack, i32 {index}")

    def _use_stack(self):
        self.do(f"store{self._volatile()} i32 {self._word()}, {STACK} {self._in_stack()}")
        self._absorb(self.let(f"load{self._volatile()} i32, {STACK} {self._in_stack()}"))

    def _use_flat(self):
        space, other = LDS, self._in_tile(self.let(f"add i32 %tid, {self.threads}"))
        if "stack" in self.features and self.random.random() < 0.5:
            space, other = STACK, self._in_stack()
        self.do(f"store i32 {self._word()}, {space} {other}")
        first, second = (
            self.let(f"addrspacecast {kind} {address} to ptr", f"bitcast ptr {address} to ptr")
            for kind, address in ((space, other), (GLOBAL, self._own_slot()))
        )
        either = self.let(f"select i1 {self._varied_condition()}, ptr {first}, ptr {second}")
        self._absorb(self.let(f"load i32, ptr {either}"))
        self.do(f"store i32 {self._word()}, ptr {either}")
        self._absorb(self.let(f"load i32, {space} {other}"))

    def _call(self):
        fixed = f"{GLOBAL} %in, {GLOBAL} %own, i32 %tid, i32 %n, i32 %m"
        self._absorb(self.let(f"call i32 @callee({fixed}, i32 {self._word()})"))

    def _update(self, operation, space, address):
        operation = operation.replace("smin", "min")
        scope = 'syncscope("agent") monotonic'
        return self.let(f"atomicrmw {operation} {space} {address}, i32 {self._word()} {scope}")

    def _atomic(self):
        if self.random.random() < 0.5:
            operation = self.random.choice((*_ATOMICS, "xchg", "sub", "nand"))
            self._absorb(self._update(operation, GLOBAL, self._own_slot()))
            return
        # Each operation has counters of its own, and what it returns depends on the order.
        kind = self.random.randrange(len(_ATOMICS))
        index = self.let(f"add i32 {self.random.choice((0, self._below(4)))}, {4 * kind}")
        address = self.let(f"getelementptr i32, {GLOBAL} %counters, i32 {index}")
        self._update(_ATOMICS[kind], GLOBAL, address)

    def _use_buffer(self):
        flags = {"gfx8": 0x27000, "gfx9": 0x27000}.get(self.cpu[:4], 0x31027000)
        fields = f"i16 0, i64 {4 * INPUT_WORDS}, i32 {0 if self.cpu == 'gfx1250' else flags}"
        resource = self.let(
            f"call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1({GLOBAL} %in, {fields})",
            "bitcast ptr %in to ptr",
        )
        offset = self.let(f"shl nuw i32 {self._input_index()}, 2")
        address = self.let(f"getelementptr i8, {GLOBAL} %in, i32 {offset}")
        load = f"raw.ptr.buffer.load.i32(ptr addrspace(8) {resource}, i32 {offset}, i32 0, i32 0)"
        self._absorb(self.let(f"call i32 @llvm.amdgcn.{load}", f"load i32, ptr {address}"))

    def _asm(self):
        a, b = self._word(), self._word()
        effect = self.random.choice(("", "sideeffect "))
        text, constraints, host = self.random.choice((
            ("v_xor_b32 $0, $1, $2", "=v,v,v", f"xor i32 {a}, {b}"),
            ("v_mul_lo_u32 $0, $1, $2", "=v,v,v,~{memory}", f"mul i32 {a}, {b}"),
            ("v_not_b32 v7, $1\\0Av_and_b32 $0, v7, v7", "=v,v,v,~{v7}", f"xor i32 {a}, -1"),
            ("s_mov_b32 vcc_lo, 0\\0Av_or_b32 $0, $1, $2", "=v,v,v,~{vcc}", f"or i32 {a}, {b}"),
            ("", "=v,0,v", f"add i32 {a}, 0"),
        ))  # fmt: skip
        call = f'call i32 asm {effect}"{text}", "{constraints}"(i32 {a}, i32 {b})'
        self._absorb(self.let(call, host))

    def _hold(self):
        """Load vectors that stay live to the end, and so crowd or spill the rest."""
        bases = [
            self.random.choice(("%tid", "%tid", "0")) for _ in range(self.random.randint(2, 5))
        ]
        indices = [self.let(f"add i32 {base}, {200 * n}") for n, base in enumerate(bases)]
        return [self._load("<8 x i32>", index) for index in indices]

    def _release(self, vector):
        spread = self.let(f"insertelement <8 x i32> {vector}, i32 {self.values[0]}, i32 0")
        ones = self.let(
            f"shufflevector <8 x i32> {spread}, <8 x i32> poison, <8 x i32> zeroinitializer"
        )
        mixed = self.let(f"xor <8 x i32> {vector}, {ones}")
        self.values[0] = self.let(f"call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> {mixed})")
        self._store(self.values[0], 20)
