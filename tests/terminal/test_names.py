"""Demangled and shortened names, and finding a function by one."""

import pytest
from support import TRITON_NAME, ck_symbol

from wavesched.errors import InputError
from wavesched.names import readable, symbol_for, told_apart
from wavesched.terminal import with_readable_names, wrapped


@pytest.mark.parametrize(
    ("symbol", "width", "shown"),
    [
        ("gemm", 48, "gemm"),
        ("_Zebra", 48, "_Zebra"),
        ("_Z4axpyPffi", 48, "axpy"),
        ("_ZN12_GLOBAL__N_15scaleIfEEvPT_", 48, "scale<float>"),
        (ck_symbol(128), 48, "kernel_gemm_xdl_cshuffle_v3<256,128,128,64,...>"),
        (ck_symbol(128), 32, "kernel_gemm_xdl_cshuffle_v3<...>"),
        (
            "_ZN7ck_tile6kentryILi2ENS_13FmhaFwdKernelINS_8sequenceIJLi128ELi64ELi32EEEEEEEEvv",
            32,
            "FmhaFwdKernel<128,64,32,...>",
        ),
        (TRITON_NAME, 30, "_gemm_kernel_BLOCK..._128_LAST"),
    ],
)
def test_a_name_takes_the_most_telling_form_that_fits(symbol, width, shown):
    assert readable(symbol, width) == shown


@pytest.mark.parametrize("width", [24, 33, 48])
@pytest.mark.parametrize(
    "symbols",
    [
        [ck_symbol(128), ck_symbol(256)],
        [TRITON_NAME, TRITON_NAME.replace("K_128", "K_64")],
        ["_Z4axpyPf", "_Z4axpyPd", "axpy_too"],
    ],
)
def test_similar_names_are_told_apart_and_lead_back_to_their_symbols(symbols, width):
    shown = told_apart(symbols, width)
    assert max(map(len, shown.values())) <= width
    assert [symbol_for(name, symbols) for name in shown.values()] == symbols


def test_names_that_differ_in_many_places_still_look_different():
    symbols = [TRITON_NAME.replace("N_128", n).replace("R_128", r) for n in "ab" for r in "cd"]
    assert len(set(told_apart(symbols, 30).values())) == 4


def test_an_ambiguous_name_is_refused():
    with pytest.raises(InputError, match="2 functions have such a name"):
        symbol_for("axpy", ["_Z4axpyPf", "_Z4axpyPd"])


@pytest.mark.parametrize("path", ["out/_Z4axpyPf", "_Z4axpyPf.s", f"{TRITON_NAME}.ll"])
def test_a_path_is_not_taken_for_a_name(path):
    assert with_readable_names(f"{path}: _Z4axpyPf: bad") == f"{path}: axpy: bad"


@pytest.mark.parametrize("length", [60, 78, 79, 80, 81, 200])
def test_a_long_path_stays_whole(length):
    path = "/" + "d" * (length - 1)
    lines = wrapped(f"wavesched: cannot read the file {path} as it is not there", 80)
    assert all(len(line) <= 80 or (line.strip() == path and length > 80) for line in lines)
    assert path in " ".join(lines).split()
