"""Settings of the whole process, which a command may change and a library may not."""

import ctypes
import gc
import platform
import sys

_M_ARENA_MAX = -8  # of glibc's malloc.h


def tune_interpreter() -> None:
    gc.set_threshold(20_000)  # at the default of 700, collecting takes a fifth of the time of imports
    # After each reply from Postgres, a goal's thread waits this long for one that parses a batch's page.
    sys.setswitchinterval(0.001)
    if platform.libc_ver()[0] == "glibc":  # a heap for each thread would keep 100 MB that is free
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
