"""Run clang-tidy on the translation units of configured builds, except those that have passed as they are now."""

import argparse
import hashlib
import json
import os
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
    source: Path
    build: Path
    flags: list[str]

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([*command, *self.flags], cwd=self.build, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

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
    units = [
        Unit(source, Path(entry["directory"]), flags_of(entry["command"]))
        for entry in entries
        if (source := Path(entry["file"])).suffix in (".c", ".cpp")
        and source.is_relative_to(folder)
        and not source.is_relative_to(build)
    ]
    if not units:
        sys.exit(f"{selection} selects no translation unit")
    return units


def check(cache: Path, unit: Unit) -> bool:
    fingerprint = unit.fingerprint()
    if (cache / fingerprint).exists():
        return True
    result = unit.run(TIDY, "--quiet", unit.source, "--")
    name = f"{unit.source.relative_to(ROOT)} ({unit.build.relative_to(ROOT)})"
    if result.returncode != 0:
        print(f"FAILED {name}\n{result.stdout.decode(errors='replace')}", flush=True)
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
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(partial(check, args.cache), units))
    print(f"clang-tidy: {clean} of {len(units)} translation units are clean")
    return int(clean < len(units))


if __name__ == "__main__":
    sys.exit(main())
