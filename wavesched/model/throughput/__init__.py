"""One SIMD with all its resident waves, which gives the clocks of finished code.

`paths` says what each loop runs, `lowering` turns that into a stream of steps, `timing` runs the
stream on the shared units, and `clocks` puts the three together.
"""
