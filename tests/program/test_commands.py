"""Options, messages, exit statuses, and what a failure leaves behind."""

import os
import resource
import shlex
from pathlib import Path

import numpy as np
import pytest
from harness import fit, fitted_values, predict, run, summary, write_csv


def test_version():
    assert run("--version").stdout.startswith("tamarack 0.")


def test_the_examples_in_the_help_run(sample):
    for name in ("load.csv", "tomorrow.csv"):
        write_csv(name, {"meter": sample["site"], "temp": sample["x"], "day": sample["day"], "load": sample["y"]})
    for command in ("fit", "predict", "summary", "design", "coefficients", "curves"):
        assert command in run("--help").stdout
        program, *arguments = shlex.split(run(command, "--help").stdout.split("Example:")[1])
        assert (program, arguments[0]) == ("tamarack", command)
        run(*arguments)


@pytest.mark.parametrize("words", [["--ap", "-30"], ["--ap=-30"], ["--ap", "-.3e2", "--solver", "direct"]])
def test_a_negative_ap(sample, words):
    assert fit("data.csv", *words, formula="y ~ l(x)").stderr == ""
    assert summary()["groups"][0]["ap"] == {"l(x)": [-30]}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "a command is needed"),
        ("fti data.csv", "did you mean 'fit'"),
        ("fit data.csv -o m.h5", "--formula is required"),
        ("fit data.csv --fromula 'y ~ l(x)' -o m.h5", "did you mean '--formula'"),
        ("fit data.csv --formula 'y ~ l(x)' -o m.h5 --ap high", "--ap takes a number"),
        ("fit data.csv --formula 'y ~ l(x)' -o m.h5 --ap nan", "ap"),
        ("fit data.csv --formula 'y ~ l(x)' -o m.h5 --ap 0 --jitter -1", "jitter"),
        ("fit data.csv --formula 'y ~ l(x)' -o m.h5 --ap 0 --solver guess", "--solver"),
        ("fit data.csv --formula 'y ~ l(x)' -o - --ap 0", "needs a file's name"),
        ("fit data.csv --formula 'y ~ s(x, degg=2, ap=0)' -o m.h5", "did you mean 'deg'"),
        (
            "fit data.csv --formula 'y ~ te(s(a, k=2000000), s(b, k=2000000), s(c, k=2000000), ap=0)' -o m",
            "coefficients",
        ),
        ("summary m.h5 --kokkos-help", "unknown option"),
    ],
)
def test_a_bad_command_is_refused_before_any_file_is_read(arguments, cause):
    result = run(*shlex.split(arguments), status=2)
    assert cause in result.stderr
    assert (result.stdout, os.listdir()) == ("", [])


def test_bad_data_is_named_and_the_older_model_survives(sample):
    fit()
    older = Path("model.h5").read_bytes()
    assert "no column 'hours'; did you mean 'hour'" in fit(formula="y ~ l(hours, ap=0)", status=1).stderr
    assert "no column 'when'" in fit("data.csv", "--time", "when", status=1).stderr
    assert "No such file" in fit("absent.csv", status=1).stderr
    assert "line 3: the row has 2 fields" in fit("-", input="site,x,hour,day,y\na,1,1,mon,1\na,2", status=1).stderr
    sample["x"][4] = np.inf
    write_csv("data.csv", sample)
    assert "row 5" in fit(status=1).stderr
    assert Path("model.h5").read_bytes() == older
    assert sorted(os.listdir()) == ["data.csv", "model.h5"]


def test_a_failed_group_gives_status_3_and_a_usable_model(sample):
    failing = sample["site"] == "south"
    expected = np.where(failing, np.nan, fitted_values())
    sample["y"][failing] = np.sign(sample["y"][failing]) * 1.7e308
    write_csv("data.csv", sample)
    assert "1 group failed ('south'): " in fit(status=3).stderr
    assert [group["status"] for group in summary()["groups"]] == ["ok", "failed", "ok"]
    np.testing.assert_allclose(predict()["prediction"], expected, atol=1e-12)


def test_an_output_never_overwrites_an_input(sample):
    fit()
    os.symlink("model.h5", "link.h5")
    assert "overwrite" in fit(output="./data.csv", status=2).stderr
    assert "overwrite" in run("predict", "model.h5", "data.csv", "-o", "link.h5", status=2).stderr
    with open("data.csv") as data:
        assert "overwrite" in fit("-", output="data.csv", stdin=data, status=2).stderr


def test_an_unwritable_output_is_refused_before_the_data_is_read():
    assert "cannot write 'nowhere/m.h5'" in fit("absent.csv", output="nowhere/m.h5", status=1).stderr


@pytest.mark.parametrize("output", ["out.csv", "out.h5"])
@pytest.mark.parametrize("limit", [50, 3000, 9000])
def test_running_out_of_space_leaves_the_older_output(sample, output, limit):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    fit()
    Path(output).write_text("older")
    result = run("predict", "model.h5", "data.csv", "--terms", "-o", output, preexec_fn=limit_file_size, status=1)
    assert result.stderr == f"tamarack: cannot write '{output}': File too large\n"
    assert Path(output).read_text() == "older"
    assert sorted(os.listdir()) == ["data.csv", "model.h5", output]


def test_a_full_device_or_a_closed_pipe_is_an_error(sample):
    assert "No space left" in fit(output="/dev/full", status=1).stderr
    fit()
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        assert "Broken pipe" in run("summary", "model.h5", stdout=closed, status=1).stderr


def test_a_key_named_like_a_result_is_refused(sample):
    write_csv("data.csv", sample | {"prediction": sample["site"]})
    fit(group="prediction")
    assert "two columns named 'prediction'" in run("predict", "model.h5", "data.csv", "-o", "-", status=1).stderr
