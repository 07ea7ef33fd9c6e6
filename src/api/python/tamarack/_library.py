"""Loads the compiled module, unless its instructions would crash this CPU."""

import os
from pathlib import Path

from tamarack._schema import CPU_FLAGS

__all__ = ["core"]


def _lacking_flags() -> list[str]:
    try:
        with Path("/proc/cpuinfo").open() as lines:
            own = next((line.split() for line in lines if line.startswith(("flags", "Features"))), CPU_FLAGS)
    except OSError:
        return []
    return [flag for flag in CPU_FLAGS if flag not in own]


if _lacking := _lacking_flags():
    raise ImportError(
        f"this copy of Tamarack was built for a CPU with {', '.join(_lacking)}, which this one lacks; build it here,"
        " or make a portable wheel with ./bootstrap wheel -DTAMARACK_ENABLE_NATIVE=OFF"
    )

# GCC's OpenMP reads this as it loads. Its threads would otherwise spin for milliseconds while they wait, which beside
# any other work makes a fit many times slower.
_sets_spins = not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
if _sets_spins:
    os.environ["GOMP_SPINCOUNT"] = "500"
try:
    from tamarack import _core as core
finally:
    if _sets_spins:
        del os.environ["GOMP_SPINCOUNT"]
