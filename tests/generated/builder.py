"""Writes one function in SSA form, from assignments to variables and structured control flow."""

from itertools import count

HOST = " ; host: "  # what follows on the line replaces it when the kernel runs on the host

# The types that variables have, with their suffixes in the names of intrinsics.
SUFFIXES = {
    **{t: t for t in ("i8", "i16", "i32", "i64")},
    "half": "f16",
    "float": "f32",
    "double": "f64",
    "<2 x i16>": "v2i16",
    "<2 x half>": "v2f16",
    "<2 x float>": "v2f32",
}


def element_of(kind):
    return kind.removeprefix("<2 x ").removesuffix(">")


def is_float(kind):
    return not element_of(kind).startswith("i")


def bits_of(kind):
    """The width of one element."""
    return int(SUFFIXES[element_of(kind)][1:])


def splat(kind, value):
    return value if kind == element_of(kind) else f"splat ({element_of(kind)} {value})"


class Builder:
    def __init__(self, random):
        self.random = random
        self.lines = ["entry:"]
        self.block = "entry"
        self.types = []  # of each variable
        self.values = []  # the value that each variable has here
        self._numbers = count()

    def name(self, stem="v"):
        return f"{stem}{next(self._numbers)}"

    def do(self, text, host=None):
        self.lines.append(f"  {text}" + (HOST + host if host is not None else ""))

    def let(self, text, host=None):
        name = "%" + self.name()
        self.do(f"{name} = {text}", host and f"{name} = {host}")
        return name

    def intrinsic(self, name, kind, *values, extra=""):
        arguments = ", ".join(f"{kind} {value}" for value in values)
        return self.let(f"call {kind} @llvm.{name}.{SUFFIXES[kind]}({arguments}{extra})")

    def declare(self, kind, value):
        self.types.append(kind)
        self.values.append(value)

    def start(self, label):
        self.lines.append(f"{label}:")
        self.block = label

    def here(self):
        """An edge that leaves the current block, for `merge`."""
        return self.block, list(self.values)

    def merge(self, label, edges):
        """Start a block that `edges` lead to."""
        self.start(label)
        for index, kind in enumerate(self.types):
            incoming = [(values[index], block) for block, values in edges]
            if len({value for value, _ in incoming}) == 1:
                self.values[index] = incoming[0][0]
            else:
                pairs = ", ".join(f"[ {value}, %{block} ]" for value, block in incoming)
                self.values[index] = self.let(f"phi {kind} {pairs}")

    def branch(self, condition, *arms):
        """Run the first of `arms` if `condition` holds, or else the second if there is one."""
        labels, join = [self.name("arm") for _ in arms], self.name("join")
        self.do(f"br i1 {condition}, label %{labels[0]}, label %{[*labels, join][1]}")
        before = self.here()
        edges = [before] * (len(arms) == 1)
        for label, arm in zip(labels, arms, strict=True):
            self.merge(label, [before])
            arm()
            self.do(f"br label %{join}")
            edges.append(self.here())
        self.merge(join, edges)

    def loop(self, trips, body):
        """Call `body(counter, leave_if)` for a loop that runs `trips` times, and at least once."""
        header, done, counter = self.name("loop"), self.name("done"), "%" + self.name("i")
        self.do(f"br label %{header}")
        preheader, initial = self.here()
        self.start(header)
        phis, exits = len(self.lines), []
        carried = {i: "%" + self.name() for i in range(len(initial)) if self.random.random() < 0.7}
        for index, name in carried.items():
            self.values[index] = name

        def leave_if(condition):
            rest = self.name("stay")
            self.do(f"br i1 {condition}, label %{done}, label %{rest}")
            exits.append(self.here())
            self.start(rest)

        body(counter, leave_if)
        following = self.let(f"add nuw nsw i32 {counter}, 1")
        again = self.let(f"icmp slt i32 {following}, {trips}")
        self.do(f"br i1 {again}, label %{header}, label %{done}")
        rows = [(name, self.types[i], initial[i], self.values[i]) for i, name in carried.items()]
        self.lines[phis:phis] = [
            f"  {name} = phi {kind} [ {first}, %{preheader} ], [ {later}, %{self.block} ]"
            for name, kind, first, later in [(counter, "i32", 0, following), *rows]
        ]
        self.merge(done, [*exits, self.here()])
