import hypothesis
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from zoo import InputError
from zoo.data.features import encode_features
from zoo_io.features import feature_inputs, learn_feature_columns


def encode(features, *columns):
    return encode_features(features, feature_inputs(features, columns)).numpy()


def test_a_frame_gives_numbers_and_categories_with_names_that_a_signature_takes():
    frame = pd.DataFrame(
        {"Price (€)": [1.5, None, 3, 4], "価格": ["DE", "de ", "FR", None], "Text": [True] * 4}
    )
    price, country, flag = learn_feature_columns(frame)
    assert (price.input, country.input, flag.input) == ("price", "feature_2", "feature_3")
    assert price.is_number and flag.categories == ("true",)
    assert country.categories == ("de",)  # One row's `FR` would be stored in the export.
    assert encode([country], ["Ｄe", "FR", ""]).tolist() == [[1, 0], [0, 1], [0, 1]]


def test_a_linear_layer_gives_back_skewed_numbers():
    values = np.random.default_rng(0).lognormal(0, 2, 2000)
    (feature,) = learn_feature_columns({"size": values})
    usual = values[values < np.quantile(values, 0.99)]
    vectors = (encode([feature], usual)[:, :-1] + 1) / 2
    found = feature.edges[0] + vectors @ np.diff(feature.edges)
    np.testing.assert_allclose(found, usual, rtol=1e-3, atol=1e-4)


@hypothesis.given(st.lists(st.none() | st.floats(-1e30, 1e30), min_size=1, max_size=30))
def test_any_numbers_give_small_finite_vectors(cells):
    (feature,) = learn_feature_columns({"x": cells})
    vectors = encode([feature], [*cells, 1e30, -1e30])
    assert vectors.shape == (len(cells) + 2, feature.width)
    assert np.abs(vectors).max() <= 7
    assert vectors[:-2, -1].tolist() == [cell is None for cell in cells]


def test_a_column_without_a_common_category_still_has_a_vector():
    assert encode(learn_feature_columns({"x": ["a", "b"]}), ["a"]).tolist() == [[1]]


def test_text_in_a_column_of_numbers_is_refused():
    with pytest.raises(InputError, match=r"'x' takes numbers.*'many'"):
        encode(learn_feature_columns({"x": [1, 2]}), ["many"])
