"""Collect garbage less often. It takes 40% of a process that mostly imports or compiles."""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
