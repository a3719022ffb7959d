"""Random arithmetic whose result LLVM defines for every input.

The sign and payload of a NaN are not defined, nor which zero `minnum` returns. So floats lose both
before their bits are looked at.
"""

from generated.builder import SUFFIXES, Builder, bits_of, element_of, is_float, splat

_FLOAT_CONSTANTS = ("0.5", "1.0", "-1.0", "2.0", "-4.0", "3.0", "0.375", "-100.0")
_INTEGER_TESTS = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_FLOAT_TESTS = ("oeq", "one", "olt", "ole", "ogt", "oge", "ord", "uno", "une", "ult", "uge", "ueq")


class Arithmetic(Builder):
    def constant(self, kind):
        if is_float(kind):
            return splat(kind, self.random.choice(_FLOAT_CONSTANTS))
        bits = self.random.choice((3, 6, bits_of(kind) - 1))
        return splat(kind, str(self.random.randrange(-(1 << bits), 1 << bits)))

    def value(self, kind):
        """The value of some variable, converted if it is of another type."""
        same = [i for i, other in enumerate(self.types) if other == kind]
        if same and self.random.random() < 0.85:
            return self.values[self.random.choice(same)]
        index = self.random.randrange(len(self.types))
        return self.convert(self.values[index], self.types[index], kind)

    def operand(self, kind):
        return self.constant(kind) if self.random.random() < 0.25 else self.value(kind)

    def convert(self, value, source, kind):
        if source == kind:
            return value
        if source != element_of(source):
            value = self.let(f"extractelement {source} {value}, i32 {self.random.randrange(2)}")
            return self.convert(value, element_of(source), kind)
        if kind != (element := element_of(kind)):
            value, other = self.convert(value, source, element), self.constant(kind)
            at = self.random.randrange(2)
            return self.let(f"insertelement {kind} {other}, {element} {value}, i32 {at}")
        if {source, kind} == {"half", "double"}:
            return self.convert(self.convert(value, source, "float"), "float", kind)
        sign, widens = self.random.choice("su"), bits_of(kind) > bits_of(source)
        if is_float(source) and not is_float(kind):
            name = f"fpto{sign}i.sat.{kind}.{SUFFIXES[source]}"
            return self.let(f"call {kind} @llvm.{name}({source} {value})")
        if is_float(source):
            cast = "fpext" if widens else "fptrunc"
        elif is_float(kind):
            if kind == "half" and bits_of(source) > 16:
                value, source = self.let(f"trunc {source} {value} to i8"), "i8"
            cast = f"{sign}itofp"
        else:
            cast = {"s": "sext", "u": "zext"}[sign] if widens else "trunc"
        return self.let(f"{cast} {source} {value} to {kind}")

    def digest(self, value, kind):
        """An i32 that depends on all the defined bits of `value`."""
        lanes = 1 + (kind != element_of(kind))
        whole = f"i{lanes * bits_of(kind)}"
        if is_float(kind):
            value = self.let(f"fadd {kind} {value}, zeroinitializer")
            is_nan = self.let(f"fcmp uno {kind} {value}, {value}")
            truth = "i1" if lanes == 1 else "<2 x i1>"
            value = self.let(
                f"select {truth} {is_nan}, {kind} {splat(kind, '7.0')}, {kind} {value}"
            )
        if kind != whole:
            value = self.let(f"bitcast {kind} {value} to {whole}")
        if whole == "i64":
            value = self.let(f"add i64 {value}, {self.let(f'lshr i64 {value}, 32')}")
        return self.convert(value, whole, "i32")

    def condition(self):
        kind = element_of(self.random.choice(self.types))
        if is_float(kind):
            test = f"fcmp {self.random.choice(_FLOAT_TESTS)}"
        else:
            test = f"icmp {self.random.choice(_INTEGER_TESTS)}"
        return self.let(f"{test} {kind} {self.value(kind)}, {self.operand(kind)}")

    def expression(self, kind, a):
        """A new value that depends on `a`."""
        if self.random.random() < 0.1:
            return self.let(f"select i1 {self.condition()}, {kind} {a}, {kind} {self.value(kind)}")
        return (self._float if is_float(kind) else self._integer)(kind, a, self.operand(kind))

    def _integer(self, kind, a, b):
        choose, bits = self.random.choice, bits_of(kind)
        match choose(("plain",) * 6 + ("shift", "shift", "narrow", "limit", "count", "rare")):
            case "plain":
                return self.let(f"{choose(('add', 'sub', 'mul', 'xor', 'add'))} {kind} {a}, {b}")
            case "shift":
                count = self.let(f"and {kind} {b}, {splat(kind, bits - 1)}")
                b = self.let(
                    f"{choose(('shl', 'lshr', 'ashr'))} {kind} {self.value(kind)}, {count}"
                )
            case "narrow":
                ones = splat(kind, (1 << choose((bits // 4, bits // 2, bits * 3 // 4))) - 1)
                x, y = (self.let(f"and {kind} {v}, {ones}") for v in (self.value(kind), b))
                b = self.let(f"{choose(('mul', 'or', 'and'))} {kind} {x}, {y}")
            case "limit":
                names = ("min", "max", "add.sat", "sub.sat")
                b = self.intrinsic(choose("su") + choose(names), kind, self.value(kind), b)
            case "count":
                name = choose(("ctlz", "cttz", "abs", "ctpop", "bitreverse"))
                extra = ", i1 false" * (name in ("ctlz", "cttz", "abs"))
                b = self.intrinsic(name, kind, self.value(kind), extra=extra)
            case _ if self.random.random() < 0.5:
                b = self.intrinsic(choose(("fshl", "fshr")), kind, a, self.value(kind), b)
            case _:
                positive = self.let(
                    f"lshr {kind} {b}, {splat(kind, self.random.randrange(1, bits))}"
                )
                divisor = self.let(f"or {kind} {positive}, {splat(kind, 1)}")
                b = self.let(f"{choose('su')}{choose(('div', 'rem'))} {kind} {a}, {divisor}")
        return self.let(f"{choose(('add', 'xor', 'sub'))} {kind} {a}, {b}")

    def _float(self, kind, a, b):
        choose = self.random.choice
        if self.random.random() < 0.2:
            b = choose((self.let(f"fneg {kind} {b}"), self.intrinsic("fabs", kind, b)))
        # LLVM does not promise to round a division or a root of halves correctly.
        match choose(("plain",) * 4 + ("fma", "limit", "round") + ("rare",) * (bits_of(kind) > 16)):
            case "plain":
                return self.let(f"{choose(('fadd', 'fsub', 'fmul'))} {kind} {a}, {b}")
            case "fma":
                return self.intrinsic("fma", kind, self.value(kind), b, a)
            case "limit":
                name = choose(("minnum", "maxnum", "minimum", "maximum"))
                b = self.intrinsic(name, kind, self.value(kind), b)
                b = self.let(f"fadd {kind} {b}, zeroinitializer")
            case "round":
                b = self.intrinsic(choose(("floor", "ceil", "trunc", "rint")), kind, b)
            case _ if self.random.random() < 0.7:
                return self.let(f"fdiv {kind} {a}, {b}")
            case _:
                b = self.intrinsic("sqrt", kind, self.intrinsic("fabs", kind, b))
        return self.let(f"fadd {kind} {a}, {b}")
