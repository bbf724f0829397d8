"""An image that is one of several sources is read upright, as Pillow shows it."""

import io
import struct

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import zoo
from savedmodels.runtime.exported import Exported
from zoo.layers.orientation import orientation
from zoo.layers.source_embedders import ImageSource
from zoo_io.images import as_png, as_uri, open_image
from zoo_io.tables.sources import thumbnail

PIXELS = np.random.default_rng(0).integers(256, size=[8, 16, 3], dtype=np.uint8)

read_orientation = tf.function(orientation, [tf.TensorSpec([], tf.string)], autograph=False)


def photo(turn, form="PNG", endian="<"):
    exif, written = Image.Exif(), io.BytesIO()
    exif.endian = endian
    exif.update({0x010F: "A camera's maker", 0x0112: turn, 0x0131: "Its software"})
    Image.fromarray(PIXELS).save(written, form, exif=exif, subsampling=0)
    return written.getvalue()


def shown(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


@pytest.mark.parametrize(("turns", "shape"), [(range(1, 5), [8, 16, 3]), (range(5, 9), [16, 8, 3])])
def test_every_orientation_is_measured_and_read_as_pillow_shows_it(turns, shape):
    photos = [photo(turn, form, end) for turn in turns for form in ("PNG", "JPEG") for end in "<>"]
    assert ImageSource.measure(photos) == {"shape": shape}
    pixels = tf.function(ImageSource(8, shape).feed, autograph=False)(tf.constant(photos))[0]
    # The two libraries round a JPEG's colours differently.
    np.testing.assert_allclose(pixels.numpy().astype(int), [*map(shown, photos)], atol=12)
    assert [*map(thumbnail, photos)] == [as_uri(shown(content)) for content in photos]


def test_other_segments_and_fill_bytes_before_the_exif_data_are_passed_over():
    def segment(marker, data):
        return bytes([0xFF, marker]) + struct.pack(">H", len(data) + 2) + data

    xmp, embedded = segment(0xE1, b"<xmp/>"), segment(0xE2, photo(3, "JPEG"))
    content = b"\xff\xd8" + xmp + embedded + b"\xff\xff" + photo(6, "JPEG")[2:]
    assert read_orientation(content) == open_image(content).getexif()[0x0112] == 6


@pytest.mark.parametrize("content", [as_png(PIXELS), photo(0), photo(9, "JPEG"), b""])
def test_a_missing_or_unknown_orientation_leaves_an_image_as_it_is(content):
    assert read_orientation(content) == 1


@given(changes=st.dictionaries(st.integers(0, 70), st.integers(0, 255), min_size=1, max_size=4))
def test_damaged_exif_data_does_not_stop_an_image_from_being_read(changes):
    content = bytearray(photo(6, "JPEG"))
    for place, value in changes.items():
        content[content.index(b"Exif") + 6 + place] = value
    assert 1 <= read_orientation(bytes(content)) <= 8
    assert sorted(ImageSource.measure([bytes(content)])["shape"]) == [3, 8, 16]


@pytest.mark.slow
def test_training_and_the_export_read_a_turned_photo_as_its_upright_copy(tmp_path):
    turned, copy = photo(6), as_png(shown(photo(6)))
    sides, tokenizer = (zoo.RNNEncoder(width=8), zoo.RNNDecoder(width=8)), zoo.text.learn_words("a")
    examples = [(turned, "a"), (copy, "a")]
    model = zoo.MultiSourceTranslator(*sides, tokenizer, {"photo": "image"}, examples, max_length=3)
    (batch,) = model.batches(examples)
    np.testing.assert_array_equal(batch["photo"], [shown(turned)] * 2)

    model.export(tmp_path)
    found = Exported(tmp_path).call("serving_default", [turned, copy, as_png(PIXELS)])
    first, second, sideways = (float(np.sum(answer["score"])) for answer in found)
    assert first == pytest.approx(second, abs=1e-6)
    assert first != pytest.approx(sideways, abs=1e-6)
