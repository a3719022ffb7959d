"""Random kernels shaped like those of matrix libraries, for the transforms of finished code.

Each has one long loop, in which masked loads feed LDS and LDS feeds packed or matrix arithmetic.
Accesses of one thread often overlap, so that a wrong claim that two are apart changes the result.
"""

from random import Random

from generated.builder import splat
from generated.kernels import LDS, THREADS, Generated, Writer, module_text

CPUS = ("gfx908", "gfx90a", "gfx942", "gfx950")
FEATURES = ("lanes", "atomics", "volatile", "buffers", "asm", "branches", "stack", "floats")

_PAIR = "<2 x float>"
_OWN_WORDS = 12  # of each thread's row of LDS; the pitch is no power of two
_FULL_WAVES = 128  # a matrix instruction also reads the lanes that are off
# The name, the type of A and B, and the number of results.
_MATRIX_INSTRUCTIONS = (
    ("f32.16x16x16f16", "<4 x half>", 4),
    ("f32.32x32x8f16", "<4 x half>", 16),
    ("f32.16x16x4f32", "float", 4),
    ("f32.4x4x1f32", "float", 4),
)


def generate_tiled(seed, statements=12):
    random, cpu = Random(f"tiled {seed}"), CPUS[seed % len(CPUS)]
    features = {name for name in FEATURES if random.random() < 0.25}
    features |= {"matrices"} if random.random() < 0.5 else set()
    threads = _FULL_WAVES if "matrices" in features else THREADS
    limits = random.choice(("", '"amdgpu-waves-per-eu"="1,2"', '"amdgpu-agpr-alloc"="0"'))
    limits *= cpu != "gfx908"
    rows = f"@rows = internal addrspace(3) global [{_OWN_WORDS * threads} x i32] poison, align 16\n"
    functions = rows + _TileWriter(random, cpu, features, threads).kernel(statements)
    text = module_text(functions, cpu, 64, threads, limits)
    return Generated(seed, cpu, 64, frozenset(features), text, threads)


class _TileWriter(Writer):
    def _begin(self, *words):
        super()._begin(*words)
        self.fetched = [self._declared("i64", self._load("i64", "%tid")) for _ in range(3)]
        self.sums = [self._declared(_PAIR, self._small_pair()) for _ in range(8)]
        self.own_row = self.let(f"mul i32 %tid, {_OWN_WORDS}")
        for word in range(0, _OWN_WORDS, 2):
            self.do(f"store i64 {self._fetched()}, {LDS} {self._in_row(self.own_row, word)}")

    def _declared(self, kind, value):
        self.declare(kind, value)
        return len(self.values) - 1

    def _statements(self, count):
        if self.depth:
            return super()._statements(count)

        def body(counter, _):
            self.counters.append(counter)
            self._nested(count, True, None)
            self.counters.pop()

        self.loop(self.intrinsic("smin", "i32", "%n", self.random.randint(3, 5)), body)
        return self._nested(2, True, None)

    def _menu(self):
        own = [self._fetch, self._packed] * 3 + [self._use_row] * 2 + [self._masked_write]
        if self.converged:
            own += [self._share] * 2 + [self._multiply] * 4 * ("matrices" in self.features)
        return [*dict.fromkeys(super()._menu()), *own]

    def _fetched(self):
        return self.values[self.random.choice(self.fetched)]

    def _small_pair(self, bits=None):
        """Floats below 1 in size, so that sums of them stay finite."""
        halves = self.let(f"bitcast i64 {bits or self._fetched()} to <2 x i32>")
        pair = self.let(f"sitofp <2 x i32> {halves} to {_PAIR}")
        return self.let(f"fmul {_PAIR} {pair}, {splat(_PAIR, '0x3E00000000000000')}")

    def _bound(self):
        """A test of the thread's place, which a whole wave may fail."""
        if self.random.random() < 0.3:
            return self._varied_condition()
        place = self.let(f"add i32 %tid, {self.random.choice((0, *self.counters))}")
        test = self.random.choice(("slt", "sgt"))
        return self.let(f"icmp {test} i32 {place}, {self.random.choice((2, 40, 65, 90))}")

    def _fetch(self):
        """A masked load, whose other lanes get zero or keep what they had."""
        index, place = self.random.choice(self.fetched), self._input_index()
        if self.random.random() < 0.7:
            self._absorb(self.digest(self.values[index], "i64"))
            self.values[index] = "0"

        def load():
            self.values[index] = self._load("i64", place)

        self.branch(self._bound(), load)

    def _masked_write(self):
        converged, self.converged = self.converged, False
        self.branch(self._bound(), self.random.choice((self._write, self._use_row)))
        self.converged = converged

    def _in_row(self, row, word):
        first = self.let(f"getelementptr inbounds i32, {LDS} @rows, i32 {row}")
        return self.let(f"getelementptr inbounds i32, {LDS} {first}, i32 {word}")

    def _place_in_row(self, row):
        """The address of two words. It is fixed, or goes by the trip or by data."""
        word = self.random.randrange(_OWN_WORDS - 1)
        if self.random.random() < 0.4:
            word = self.random.choice([self._below(8), *self.counters])
            word = self.let(
                f"{self.random.choice(('add', 'xor'))} i32 {word}, {self.random.randrange(4)}"
            )
        return self._in_row(row, word)

    def _write_row(self):
        kind = self.random.choice(("i64", "i64", "i32", "i16"))
        value = self.convert(self._fetched(), "i64", kind)
        self.do(f"store {kind} {value}, {LDS} {self._place_in_row(self.own_row)}, align 4")

    def _read_row(self, row):
        bits = self.let(f"load{self._volatile()} i64, {LDS} {self._place_in_row(row)}, align 4")
        if self.random.random() < 0.3:
            self._absorb(self.digest(bits, "i64"))
        self.random.choice((self._packed, self._multiply))(bits)

    def _use_row(self):
        for _ in range(self.random.randint(1, 3)):
            self._write_row() if self.random.random() < 0.5 else self._read_row(self.own_row)

    def _share(self):
        for _ in range(self.random.randint(1, 3)):
            self._write_row()
        self._barrier()
        other = self.let(f"add i32 %tid, {self.random.randrange(self.threads)}")
        row = self.let(f"mul i32 {self.let(f'urem i32 {other}, {self.threads}')}, {_OWN_WORDS}")
        for _ in range(self.random.randint(1, 4)):
            self._read_row(row)
        self._barrier()

    def _operand_pair(self, pair):
        """Swapped, repeated or negated, as `op_sel` and `neg_lo` can do."""
        low, high = self.random.choice(((0, 1), (0, 1), (1, 0), (0, 0), (1, 1), (0, 3)))
        negated = self.let(f"fneg {_PAIR} {pair}")
        first = self.random.choice((pair, pair, negated))
        mask = f"<2 x i32> <i32 {low}, i32 {high}>"
        return self.let(f"shufflevector {_PAIR} {first}, {_PAIR} {negated}, {mask}")

    def _packed(self, bits=None):
        random, index = self.random, self.random.choice(self.sums)
        uniform = self.convert(self.let("sitofp i32 %m to float"), "float", _PAIR)
        others = (self.constant(_PAIR), uniform, self._small_pair(), self._small_pair())
        a, b, c = map(
            self._operand_pair, (self._small_pair(bits), random.choice(others), self.values[index])
        )
        if random.random() < 0.5:
            self.values[index] = self.intrinsic("fma", _PAIR, a, b, c)
        else:
            term = self.let(f"{random.choice(('fmul', 'fadd'))} {_PAIR} {a}, {b}")
            self.values[index] = self.let(f"fadd {_PAIR} {c}, {term}")

    def _multiply(self, bits=None):
        """Some of the sums stand side by side as the accumulator."""
        if "matrices" not in self.features or not self.converged:
            return self._packed(bits)
        name, kind, count = self.random.choice(_MATRIX_INSTRUCTIONS)
        first = self.random.randrange(0, len(self.sums), count // 2)
        sums, wide = self.sums[first : first + count // 2], f"<{count} x float>"
        total = "poison"
        for place in range(count):
            value = self.let(
                f"extractelement {_PAIR} {self.values[sums[place // 2]]}, i32 {place % 2}"
            )
            total = self.let(f"insertelement {wide} {total}, float {value}, i32 {place}")
        for _ in range(self.random.randint(1, 3)):
            a, b = (self._factor(one or self._fetched(), kind) for one in (bits, None))
            operands = f"{kind} {a}, {kind} {b}, {wide} {total}, i32 0, i32 0, i32 0"
            total = self.let(f"call {wide} @llvm.amdgcn.mfma.{name}({operands})")
        for place, index in enumerate(sums):
            mask = f"<2 x i32> <i32 {2 * place}, i32 {2 * place + 1}>"
            self.values[index] = self.let(f"shufflevector {wide} {total}, {wide} poison, {mask}")
        return None

    def _factor(self, bits, kind):
        if kind == "float":
            return self.let(f"bitcast i32 {self.digest(bits, 'i64')} to float")
        return self.let(f"bitcast i64 {bits} to {kind}")
