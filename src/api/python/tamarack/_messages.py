"""What the library tells its user: errors, notes and progress. Its messages name flags, and ours name arguments."""

import inspect
import os
import re
import sys
import warnings


class Error(ValueError):
    """Bad data, or a run that could not finish."""


class UsageError(Error):
    """A formula or an option that is wrong whatever the data."""


class Note(UserWarning):
    """What a call left out, or a sign that another model would suit."""


_SPELT_OUT = {
    "--from": "start=",
    "--try": "choices=",
    "--only": "group=",
    "--json": "to_dict()",
    "--missing none": "missing='none'",
    "--time t=day+clock": "time='t=day+clock'",
    "--validate-from TIME": "validate_from=",
    "--validate DATA": "validate=",
    "--family poisson or negbin": "family='poisson' or 'negbin'",
    "--solver auto or direct": "solver='auto' or 'direct'",
} | {f"--{flag}": f"{flag.replace('-', '_')}=True" for flag in ("covariance", "pool", "adapt", "terms", "one-step")}
_VALUE = r"'[^']*'|[.,](?= if)|(?:poisson|negbin|binomial|gamma|huber|cg|direct|gcv|reml|UTF-16\w*|windows-1252)\b"
_FLAG = re.compile(
    r"(?<![\w'\"-])(?:(?P<known>"
    + "|".join(map(re.escape, sorted(_SPELT_OUT, key=len, reverse=True)))
    + rf")(?![\w-])|--(?P<name>[a-z][a-z_-]*)(?:=(?P<number>\S+)| (?P<value>{_VALUE}))?)"
)


def _as_argument(found: re.Match[str]) -> str:
    if found["known"]:
        return _SPELT_OUT[found["known"]]
    value = found["number"] or (repr(found["value"].strip("'")) if found["value"] else "")
    return f"{found['name'].replace('-', '_')}={value}"


def in_python_terms(message: str) -> str:
    return _FLAG.sub(_as_argument, message).replace("max-iterations must", "max_iterations must")


def error_of(message: str, is_misuse: bool) -> Error:
    return (UsageError if is_misuse else Error)(in_python_terms(message))


def tell(notes: list[str]) -> None:
    """Each warning points at the line that called the package."""
    level, frame = 1, inspect.currentframe()
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    for note in notes:
        warnings.warn(in_python_terms(note), Note, stacklevel=level)


def has_screen() -> bool:
    """Whether someone may be watching standard error, on a terminal or in a notebook."""
    return type(sys.stderr).__module__.startswith("ipykernel") or bool(getattr(sys.stderr, "isatty", bool)())


def draw(bar: str) -> None:
    """An empty bar clears the line."""
    if sys.stderr is not None:
        print(f"\r{bar:<72}", end="" if bar else "\r", file=sys.stderr, flush=True)
