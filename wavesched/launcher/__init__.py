"""`wavesched cc`: a compiler launcher that optimizes the device code of whatever is compiled.

The compiler runs its own command line unchanged, so its status, diagnostics and side files are its
own. We step in at one place, the link of each GPU's code object. Clang looks for its linker in
COMPILER_PATH first, and finds the stand-ins in `bin/` there. That link is the same in every
version of clang, under hipcc and in both offload drivers, and it comes before any bundling or
compression.

`launch` starts the compiler, and `link` is what the stand-ins run. Both run for every file of a
build, so only `search` may import the rest of wavesched.
"""
