"""Every option and result of the schemas reaches the help, the JSON, the model file and the checkpoint."""

import json
import re
import shutil
from pathlib import Path

import h5py
import pytest
from harness import fit, run, summary

# For each option, a value that is not its default.
CHANGED = {
    "group": "day",
    "time": "t",
    "weights": "w",
    "ap": -2,
    "jitter": 1e-6,
    "gamma": 1.1,
    "pool": True,
    "covariance": True,
    "solver": "direct",
    "preconditioner": "jacobi",
    "tolerance": 1e-5,
    "max_iterations": 77,
    "from": "10",
    "until": "250",
    "time_zone": "UTC",
    "missing": "-7",
    "rules": 1,
    "criterion": "gcv",
    "family": "Gaussian",  # the only one that goes with gcv and a scale
    "scale": "~ l(x)",
    "adapt": True,
    "horizon": "2",
}


def words(options):
    flags = {"--" + name.replace("_", "-"): value for name, value in options.items()}
    return [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]


def test_every_option_is_stored_and_shown(sample):
    fit("data.csv", *words(CHANGED), "--memory", "1G", group=None)
    assert summary()["options"] == CHANGED | {"group": ["day"], "missing": ["-7"]}
    listed = set(re.findall(r"^  --([a-z-]+)", run("fit", "--help").stdout, re.MULTILINE))
    of_the_job = {
        "formula",
        "date-format",
        "decimal",
        "thousands",
        "encoding",
        "wide",
        "resume",
        "checkpoint-every",
        "memory",
    }
    assert listed - of_the_job == {name.replace("_", "-") for name in CHANGED}


@pytest.mark.parametrize("name", [name for name in CHANGED if name != "time"])
def test_every_option_but_memory_marks_the_checkpoint(sample, name):
    def marks(*extra):
        """A model that cannot be written leaves its checkpoint."""
        shutil.rmtree("model.h5.checkpoint", ignore_errors=True)
        limit = ["prlimit", "--fsize=4000"]
        fit("data.csv", "--time=t", "--checkpoint-every=0", *extra, group=None, status=1, wrapper=limit)
        return {file.name.split("-")[0] for file in Path("model.h5.checkpoint").iterdir()}

    assert marks() == marks("--memory=1G") != marks(*words({name: CHANGED[name]}))


def test_every_result_is_stored_and_described(sample):
    fit()
    described = re.findall(r"^  (\w+): ", run("summary", "--help").stdout, re.MULTILINE)
    with h5py.File("model.h5") as model:
        assert sorted(described) == sorted(model["fits"])


def test_an_option_that_an_older_file_lacks_keeps_its_meaning(sample):
    fit("data.csv", "--tolerance", "1e-6")
    with h5py.File("model.h5", "r+") as model:
        del model["options"].attrs["tolerance"]
    assert "'tolerance'" in run("summary", "model.h5", status=1).stderr
    stored = Path(__file__).parent / "stored" / "version_1.h5"
    options = json.loads(run("summary", stored, "--json").stdout)["options"]
    assert (options["solver"], options["tolerance"], options["from"]) == ("auto", 1e-4, "")
