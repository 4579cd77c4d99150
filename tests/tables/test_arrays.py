"""NumPy arrays and SciPy sparse matrices are splits."""

import numpy as np
import pandas as pd
import pytest
from helpers import named
from scipy import sparse

from advval_dagster import InputError, reweight, validate


def counts(rng, rows=900, more=0):
    return rng.poisson([0.3, 0.5, 0.3 + more, 2, 0.1, 4], (rows, 6))


@pytest.mark.parametrize(
    "convert", [np.asarray, np.ma.asarray, sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
)
def test_a_matrix_gives_what_a_frame_does(convert, rng):
    train, test = counts(rng), counts(rng, more=0.8)
    frames = pd.DataFrame(train), pd.DataFrame(test)
    result = validate(convert(train), convert(test), max_rows=500, target="4")
    assert named(result) == ["2"]
    assert result == validate(*frames, max_rows=500, target="4")


def test_a_sparse_matrix_is_weighted_like_a_frame(rng):
    train, test = counts(rng), counts(rng, more=0.3)
    found, expected = (
        reweight(convert(train), test, max_rows=500).weights
        for convert in (sparse.csr_array, pd.DataFrame)
    )
    assert found.std() > 0
    assert found.equals(expected)


def test_a_sparse_matrix_is_never_made_dense(rng):
    rows, width = 5_000_000, 5000  # 200 GB
    places = rng.integers(rows, size=rows // 5), rng.integers(2, size=rows // 5)
    matrix = sparse.csr_array((rng.random(rows // 5), places), shape=(rows, width))
    assert validate(matrix, matrix[:2000], features=["0", "1"]).rows.train == rows


def test_one_dimension_is_one_column_and_a_record_array_has_its_names(rng):
    train, test = rng.normal(size=(2, 300)) + np.array([[0], [3]])
    assert named(validate(train, test)) == ["0"]
    records = (np.rec.fromarrays([side.astype(">f8")], names="price") for side in (train, test))
    assert named(validate(*records)) == ["price"]


def test_other_shapes_are_refused():
    with pytest.raises(InputError, match=r"train is an array of shape \(99, 2, 2\). Reshape"):
        validate(np.zeros((99, 2, 2)), np.zeros((99, 4)))
    assert named(validate(np.zeros((99, 3)), np.zeros((99, 2)))) == ["2"]
