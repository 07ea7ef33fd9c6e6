"""The library within this process: its threads, forks and exit, and the program's own commands."""

import atexit
import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tamarack._library import core
from tamarack._messages import UsageError
from tamarack._options import encoded, handle_of, shows_progress, text_of

version: str = core.version
has_mpi: bool = core.has_mpi

os.register_at_fork(
    before=core.before_fork, after_in_parent=core.after_fork_in_parent, after_in_child=core.after_fork_in_child
)
atexit.register(core.before_exit)


def set_threads(count: int) -> None:
    """Use this many threads, in place of OMP_NUM_THREADS or one for each CPU.

    It must come before the process first fits or loads a model. A forked worker may call it anew.
    """
    core.set_threads(count)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tamarack-") as folder:
        yield Path(folder)


def run(command: str, *files: Any, comm: Any = None, progress: bool | None = None, **options: Any) -> str:
    """Run one of the program's commands from files to files, and return what it prints.

    Such a job streams its output, keeps checkpoints, and writes netCDF:

        tamarack.run("predict", "model.h5", "ocean.nc", interval=0.9, output="forecast.nc")

    Each option is the program's flag, with `_` for `-`, and `start` for `--from`. `choices` is `--try`, as in `search`.
    """
    words = [os.fsencode(command)]
    for name, value in options.items():
        flag = "--" + {"start": "from"}.get(name, name).replace("_", "-")
        if name == "choices":
            words += [os.fsencode(f"--try={own}") for own in lists_of(value)]
        elif value is True:
            words.append(os.fsencode(flag))
        elif value is not None and value is not False:
            items = value if isinstance(value, list | tuple) else [value]
            texts = (os.fspath(item) if isinstance(item, os.PathLike) else text_of(item, name) for item in items)
            words.append(os.fsencode(f"{flag}={','.join(texts)}"))
    if any(b"\0" in word for word in words):
        raise UsageError("an option cannot hold a NUL character")
    # A name that starts with a dash would be taken for an option.
    words += [b"./" + name if name.startswith(b"-") and name != b"-" else name for name in map(encoded, files)]
    with scratch_folder() as folder:
        printed = folder / "printed"
        reply = core.run(words, encoded(printed), handle_of(comm), shows_progress(progress))
        return reply or (printed.read_text("utf-8", "replace") if printed.exists() else "")


def lists_of(choices: Any) -> list[str]:
    """Each NAME=VALUE,VALUE,..."""
    return [
        f"{name}={values if isinstance(values, str) else ','.join(text_of(own, name) for own in values)}"
        for name, values in choices.items()
    ]
