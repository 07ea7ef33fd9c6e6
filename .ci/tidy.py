"""Run clang-tidy on the translation units of configured builds, except those that have passed as they are now."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG, TIDY = "clang-19", "clang-tidy-19"


@dataclass(frozen=True)
class Unit:
    """Sources that are compiled together. Some checks see only the main file, so they are joined, not included."""

    sources: list[Path]
    build: Path
    flags: list[str]

    @property
    def source(self) -> Path:
        return self.build / "tidy" / "-".join(self.sources[0].relative_to(ROOT).parts)

    def join(self) -> list[str]:
        """Writes `source`, and returns where each of its lines comes from."""
        lines, places = [], []
        for path in self.sources:
            # The check for repeated includes starts afresh at an #undef.
            own = ["#undef TAMARACK_NEXT_FILE", *path.read_text().splitlines()]
            lines += own
            places += [f"{path.relative_to(ROOT)}:{number}" for number in range(len(own))]
        self.source.parent.mkdir(exist_ok=True)
        self.source.write_text("\n".join(lines) + "\n")
        return places

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[bytes]:
        words = [*command, *self.flags, "-iquote", self.sources[0].parent]
        return subprocess.run(words, cwd=self.build, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def fingerprint(self) -> str:
        """Covers all that the verdict depends on, but not where the checkout lies."""
        parts = [
            subprocess.check_output([TIDY, "--version"]),
            self.run(TIDY, "--dump-config", self.source, "--").stdout,
            shlex.join(self.flags).encode(),
            # Unlike plain -E, this keeps comments, macros and directives, which checks read too.
            self.run(CLANG, "-E", "-frewrite-includes", "-w", self.source).stdout,
        ]
        return hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).hexdigest()


def flags_of(command: str) -> list[str]:
    """Drops the compiler and its files, and -Werror: .clang-tidy decides what is an error."""
    flags = []
    words = iter(shlex.split(command)[1:])
    for word in words:
        if word in ("-o", "-c"):
            next(words)
        elif word != "-Werror":
            flags.append(word)
    return flags


def units_of(selection: str) -> list[Unit]:
    build, folder = (ROOT / part for part in selection.split(":"))
    entries = json.loads((build / "compile_commands.json").read_text())
    units = []
    for entry in entries:
        sources = [Path(entry["file"])]
        if sources[0].parent.name == "Unity":
            sources = [Path(path) for path in re.findall(r'#include "(.*)"', sources[0].read_text())]
        sources = [path for path in sources if path.suffix in (".c", ".cpp") and path.is_relative_to(folder)]
        if sources and not sources[0].is_relative_to(build):
            units.append(Unit(sources, Path(entry["directory"]), flags_of(entry["command"])))
    if not units:
        sys.exit(f"{selection} selects no translation unit")
    return units


def check(cache: Path, unit: Unit) -> bool:
    places = unit.join()
    fingerprint = unit.fingerprint()
    if (cache / fingerprint).exists():
        return True
    result = unit.run(TIDY, "--quiet", unit.source, "--")
    name = f"{os.path.commonpath(path.relative_to(ROOT) for path in unit.sources)} ({unit.build.relative_to(ROOT)})"
    if result.returncode != 0:
        place = re.compile(re.escape(str(unit.source)) + r":(\d+)")
        findings = place.sub(lambda found: places[int(found[1]) - 1], result.stdout.decode(errors="replace"))
        print(f"FAILED {name}\n{findings}", flush=True)
        return False
    print(f"clean {name}", flush=True)
    if unit.fingerprint() == fingerprint:  # the files may have been edited meanwhile
        (cache / fingerprint).touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="the folder that remembers passes")
    parser.add_argument("selections", nargs="+", metavar="BUILD:FOLDER", help="a build's sources under a folder")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    units = [unit for selection in args.selections for unit in units_of(selection)]
    units.sort(key=lambda unit: -sum(path.stat().st_size for path in unit.sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(partial(check, args.cache), units))
    print(f"clang-tidy: {clean} of {len(units)} translation units are clean")
    return int(clean < len(units))


if __name__ == "__main__":
    sys.exit(main())
