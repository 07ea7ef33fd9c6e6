"""Runs each tutorial's commands, and checks what it says that they print."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PROGRAM

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["forecasting", "grids"])
def test_tutorial(name):
    Path("apps").symlink_to(ROOT / "apps")
    blocks = re.findall(r"^```(sh|text)\n(.*?)^```", (ROOT / "docs" / f"tutorial-{name}.md").read_text(), re.M | re.S)
    path = os.pathsep.join([str(Path(PROGRAM).parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    assert len(blocks) > 4
    for kind, text in blocks:
        if kind == "sh":
            printed = subprocess.check_output(["bash", "-ec", text], env=os.environ | {"PATH": path}, text=True)
        else:
            number = r"-?\d+\.\d+(?:e-?\d+)?"
            assert (
                re.sub(number, "", printed).split()[: len(re.sub(number, "", text).split())]
                == re.sub(number, "", text).split()
            )
            shown = [float(value) for value in re.findall(number, text)]
            assert [float(value) for value in re.findall(number, printed)][: len(shown)] == pytest.approx(
                shown, rel=1e-2, abs=1e-3
            )
