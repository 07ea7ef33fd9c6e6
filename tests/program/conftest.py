import pytest
from harness import sample_columns, write_csv


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sample():
    """The columns of data.csv, which this writes."""
    columns = sample_columns()
    write_csv("data.csv", columns)
    return columns
