"""A flipped bit in any stored value is refused."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import MPIRUN, fit, predict, run
from numpy.testing import assert_allclose

FORMULA = "y ~ f(hour, m=1, cyclic=True) + c(day) + c(lag(day, 1)) + l(ewm(x, 0.5))"
PREDICT = ["predict", "model.h5", "data.csv", "--interval", "0.9", "-o", "-"]
RANKS = pytest.mark.parametrize(
    "ranks", [None, pytest.param(3, marks=pytest.mark.skipif(not MPIRUN, reason="needs MPI"))]
)


def stored_places():
    """Each dataset's bytes."""
    places = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset) and item.size > 0:
            places[name] = range(item.id.get_offset(), item.id.get_offset() + item.id.get_storage_size())

    with h5py.File("model.h5") as model:
        model.visititems(note)
    return places


def flip(whole, place, bit=0):
    Path("model.h5").write_bytes(whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :])


def test_a_flipped_bit_in_any_dataset_is_refused(sample):
    fit("data.csv", "--time", "t", "--covariance", "--ap=-3", formula=FORMULA)
    whole, places = Path("model.h5").read_bytes(), stored_places()
    assert {"checksums", "fits/covariance", "history/values_4", "keys/labels_0", "inputs/periods"} < set(places)
    for name, span in places.items():
        flip(whole, span[0])
        refusal = run(*PREDICT, status=1).stderr
        assert "damaged" in refusal or name in ("options/group", "times/columns"), name
        assert name == "checksums" or f"'{name.split('/')[0]}'" in refusal, name


@RANKS
def test_any_ranks_write_and_check_their_own_groups(sample, ranks):
    fit("data.csv", "--time", "t", "--covariance", "--ap=-3", formula=FORMULA, ranks=ranks)
    run(*PREDICT, ranks=2 if MPIRUN else None)
    flip(Path("model.h5").read_bytes(), stored_places()["fits/coefficients"][-3], 4)
    for command in PREDICT, ["summary", "model.h5"]:
        assert "does not match its checksum for group 'île'" in run(*command, ranks=ranks, status=1).stderr


def test_an_edited_model_opens_once_its_checksum_is_removed(sample):
    fit()
    before = predict()["prediction"]
    with h5py.File("model.h5", "r+") as model:
        model["options"].attrs["gamma"] = 2.0
    assert "attributes that do not match their checksum" in run("summary", "model.h5", status=1).stderr
    with h5py.File("model.h5", "r+") as model:
        model["fits/coefficients"][:, 0] += 1
        del model.attrs["checksum"]
    assert_allclose(predict()["prediction"], before + np.ones_like(before))
