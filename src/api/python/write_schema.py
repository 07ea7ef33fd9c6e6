"""Write tamarack/_schema.py: the types of the options in options.def, and what the build asks of a CPU."""

import argparse
import re
from pathlib import Path

OPTIONS = Path(__file__).resolve().parents[3] / "include/tamarack/options.def"
ENTRY = re.compile(r"^TAMARACK_(?:SOLVER_)?OPTION\(\s*([^,]+), (\w+),(.*?)\)$", re.MULTILINE | re.DOTALL)

BY_PLACEHOLDER = {
    "TIME": "Time | None",
    "SPAN": "Span | None",
    "SIZE": "str | float | None",
    "LIST": "str | float | Sequence[str | float] | None",
}
BY_TYPE = {
    "bool": "bool",
    "double": "float",
    "std::int64_t": "int",
    "std::optional<double>": "float | None",
    "std::string": "str | None",
    "std::vector<std::string>": "str | Sequence[str] | None",
}
HEAD = '''"""Written by write_schema.py, from options.def."""

from collections.abc import Sequence
from typing import Literal

from tamarack._types import Span, TextOptions, Time

CPU_FLAGS: list[str] = {flags}


class FitOptions(TextOptions, total=False):
'''


def annotation(cpp_type: str, rest: str) -> str:
    found = re.search(r'\.placeholder = "([^"]*)"', rest)
    placeholder = found[1] if found else ""
    if "|" in placeholder:
        return f"Literal{placeholder.split('|')}"
    return BY_PLACEHOLDER.get(placeholder) or BY_TYPE[cpp_type]


def own_cpu_flags() -> list[str]:
    """Those that a compiler may use unasked."""
    cpus = Path("/proc/cpuinfo")
    found = re.search(r"^(?:flags|Features)\s*:(.*)", cpus.read_text() if cpus.exists() else "", re.MULTILINE)
    used = re.compile(r"avx.*|fma|f16c|bmi.|movbe|gfni|sse4_.|sve.?|asimd.*|atomics")
    return sorted(filter(used.fullmatch, found[1].split())) if found else []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--native", action="store_true", help="the module is built for this CPU")
    args = parser.parse_args()
    lines = [
        f"    {'start' if name == 'from' else name}: {annotation(cpp_type, rest)}\n"
        for cpp_type, name, rest in ENTRY.findall(OPTIONS.read_text())
    ]
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(HEAD.format(flags=own_cpu_flags() if args.native else []) + "".join(lines))
