"""Generates gfx1250 kernels that read or write rows whose addresses are computed in SGPRs."""

GLOBAL = "ptr addrspace(1)"


def row_kernel(
    rows,
    access="load",
    *,
    loop=False,
    bases="xor",
    element="<4 x float>",
    offset="scaled",
    extra="",
):
    """`access`: load, fill, store or copy. `bases`: xor or stride. `offset`: scaled or zero."""
    lines = [
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
        "%index = zext i32 %lane to i64",
        f"%own = getelementptr {element}, {GLOBAL} %sums, i64 %index",
        f"%seed = load {element}, {GLOBAL} %own",
        "br label %body",
        "body:",
    ]
    if loop:
        lines += [
            "%i = phi i32 [ 0, %0 ], [ %next, %body ]",
            f"%sum0 = phi {element} [ %seed, %0 ], [ %sum{rows}, %body ]",
            f"%from = phi {GLOBAL} [ %in, %0 ], [ %from.next, %body ]",
            f"%to = phi {GLOBAL} [ %out, %0 ], [ %to.next, %body ]",
            "%turn = add i32 %key, %i",
            f"%from.next = getelementptr i8, {GLOBAL} %from, i32 %turn",
            f"%to.next = getelementptr i8, {GLOBAL} %to, i32 %turn",
        ]
    else:
        lines += [f"%sum0 = freeze {element} %seed", "%turn = add i32 %key, 1"]
    add = "fadd" if "float" in element or "half" in element else "add"
    for row in range(rows):
        step = (
            f"xor i32 %turn, {4096 * (row + 1)}" if bases == "xor" else f"mul i32 %turn, {row + 3}"
        )
        lines += [f"%k{row} = {step}", f"%e{row} = zext i32 %k{row} to i64"]
        if access in ("load", "copy"):
            lines += _address(f"%p{row}", "%from" if loop else "%in", row, element, offset)
            lines.append(f"%x{row} = load {element}, {GLOBAL} %p{row}")
        term = f"%x{row}" if access in ("load", "copy") else "%seed"
        lines.append(f"%sum{row + 1} = {add} {element} %sum{row}, {term}")
        if access != "load":
            lines += _address(f"%q{row}", "%to" if loop else "%out", row, element, offset)
            value = "%seed" if access == "fill" else f"%sum{row + 1}"
            lines.append(f"store {element} {value}, {GLOBAL} %q{row}")
    if loop:
        lines += ["%next = add i32 %i, 1", "%more = icmp ult i32 %next, %trips"]
    lines += ["br i1 %more, label %body, label %done" if loop else "br label %done", "done:"]
    lines += [f"store {element} %sum{rows}, {GLOBAL} %own", "ret void"]
    arrays = ", ".join(f"{GLOBAL} noalias %{name}" for name in ("in", "out", "sums"))
    arguments = f"{arrays}, i32 %key, i32 %trips"
    head = f"define amdgpu_kernel void @rows({arguments}) {extra} {{"
    return "\n".join(['target triple = "amdgcn-amd-amdhsa"', head, *lines, "}", ""])


def _address(name, array, row, element, offset):
    if offset == "zero":  # a step too wide for the offset operand
        return [
            f"{name}.wide = or i64 %e{row}, {2**32}",
            f"{name}.step = mul i64 {name}.wide, %e{row}",
            f"{name} = getelementptr i8, {GLOBAL} {array}, i64 {name}.step",
        ]
    return [
        f"{name}.row = getelementptr i8, {GLOBAL} {array}, i64 %e{row}",
        f"{name} = getelementptr {element}, {GLOBAL} {name}.row, i64 %index",
    ]
