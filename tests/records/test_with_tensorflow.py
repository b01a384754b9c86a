"""TensorFlow's reader, writer and decoders are the oracle."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tests.records.tools import assert_identical, encoded, example, inspected, noise, write
from tf1compat import records
from tf1compat.records import framing, protos, schema

COMPRESSIONS = [None, "GZIP", "ZLIB"]


def decoded(path):
    """Follow the recipe in Field's documentation."""
    described = schema.load_for(path)
    types = {"int64": tf.int64, "float": tf.float32}
    spec = {f.key: tf.io.VarLenFeature(types.get(f.storage, tf.string)) for f in described.features}
    spec |= {f.shape_key: tf.io.VarLenFeature(tf.int64) for f in described.features if f.shape_key}
    for record in tf.data.TFRecordDataset(path, described.compression):
        parsed = {key: sparse.values for key, sparse in tf.io.parse_single_example(record, spec).items()}
        result = {}
        for field in described.features:
            value = parsed[field.key]
            if field.storage == "image":
                value = tf.io.decode_image(value[0], channels=field.shape[2], expand_animations=False)
            else:
                value = tf.io.decode_raw(value[0], field.stored_dtype) if field.storage == "raw" else value
                value = tf.cast(tf.reshape(value, parsed.get(field.shape_key, field.shape)), field.dtype)
            result[field.key] = value.numpy()
        yield result


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_framing_agrees_in_both_directions(compression):
    payloads = [b"", b"a", noise(70_000).tobytes(), bytes(300_000)]
    with tf.io.TFRecordWriter("theirs", compression) as writer:
        for payload in payloads:
            writer.write(payload)
    write("ours", payloads, compression)
    assert [record.data for record in framing.read_records("theirs")] == payloads
    assert list(tf.data.TFRecordDataset("ours", compression).as_numpy_iterator()) == payloads
    assert compression or Path("ours").read_bytes() == Path("theirs").read_bytes()


def test_tensorflows_messages_parse():
    message = tf.train.SequenceExample()
    message.context.feature["n"].int64_list.value.extend([-1, 2**62])
    message.context.feature["b"].bytes_list.value.extend([b"", b"\xff"])
    message.context.feature["nothing"].SetInParent()
    message.feature_lists.feature_list["steps"].feature.add().float_list.value.extend([0.5, -2])
    parsed = protos.parse(message.SerializeToString())
    np.testing.assert_equal(parsed.features, {"n": [-1, 2**62], "b": [b"", b"\xff"], "nothing": []})
    np.testing.assert_equal(parsed.feature_lists, {"steps": [[0.5, -2]]})


@pytest.mark.parametrize("narrow", [False, True])
def test_tensorflow_decodes_every_storage(narrow):
    row = {"text": "é", "words": [b"a", b""], "subnormal": np.array([1e-40], np.float32).astype(np.float64)}
    for name in "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64".split():  # noqa: SIM905
        row |= {name: np.array([[-1, 0, 3]]).astype(name), f"one {name}": np.array(-1).astype(name)}
    rows = [{**row, "varying": np.arange(n * 2.0).reshape(n, 2)} for n in (2, 0)]
    with records.Writer("a", narrow=narrow, compression="GZIP") as writer:
        for row in rows:
            writer.write(row)
    for got, wanted in zip(decoded("a"), rows, strict=True):
        assert (got.pop("text"), list(got.pop("words"))) == ("é".encode(), [b"a", b""])
        for key, value in got.items():
            assert_identical(value, wanted[key])


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_tensorflow_decodes_stored_pictures_to_the_raw_pixels(channels):
    colour = Image.fromarray(noise(6, 8, 3)).resize((32, 24), Image.Resampling.BICUBIC)
    exif = Image.Exif()
    exif[0x0112] = 6
    files = [encoded(colour.convert(mode)) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    files += [encoded(noise(5, 4, 4)), encoded(noise(5, 4, 2)), encoded(noise(5, 4).astype(np.uint16) * 251)]
    files += [encoded(colour.convert("P"), transparency=3), encoded(colour.quantize(4), bits=2)]
    files += [encoded(colour.convert(mode), "JPEG") for mode in ("L", "RGB", "CMYK")]
    files += [encoded(colour, "JPEG", exif=exif), *(encoded(colour, kind) for kind in ("BMP", "GIF", "TIFF", "WEBP"))]
    Path("in/a").mkdir(parents=True)
    for index, data in enumerate(files):
        Path(f"in/a/{index:02d}.png").write_bytes(data)
    records.convert("images", "in", "kept", channels=channels)
    records.convert("images", "in", "raw", channels=channels, raw=True)
    for kept, raw, stored in zip(decoded("kept"), decoded("raw"), records.read("kept"), strict=True):
        # JPEG decoders may round differently.
        np.testing.assert_allclose(kept["image"], raw["image"], atol=6 if stored["image"].startswith(b"\xff") else 0)


def test_the_suggested_feature_dict_parses_the_file():
    odd = 'it\'s "odd"\n\\'
    payloads = [
        example({"steps": [[1.0, 2.0]] * n}, label=n, pair=[1.0, 2.0], varying=range(n + 1), **{odd: b"x"})
        for n in (1, 2)
    ]
    payloads.append(example(label=0, pair=[0.0, 0.0], varying=[1]))
    namespace = {"tf": tf}
    exec(inspected(write("a", payloads))["feature_dict"], namespace)
    features, steps = namespace["features"], namespace["sequence_features"]
    assert features == {
        "label": tf.io.FixedLenFeature([], tf.int64),
        "pair": tf.io.FixedLenFeature([2], tf.float32),
        "varying": tf.io.VarLenFeature(tf.int64),
        odd: tf.io.VarLenFeature(tf.string),
    }
    shapes = [tf.io.parse_single_sequence_example(payload, features, steps)[1]["steps"].shape for payload in payloads]
    assert shapes == [(1, 2), (2, 2), (0, 2)]
