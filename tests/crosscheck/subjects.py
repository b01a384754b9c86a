"""Old pipelines to write ports for, each with its data, its augmentation, and other ways to write that."""

import dataclasses
import os
import runpy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

import tf1compat
import tf1compat.records
from tests.graphs import old_graph, v1

SAMPLES = Path(__file__).parents[2] / "samples"
flip, uniform = tf.image.random_flip_left_right, tf.random.uniform


def unchanged(*example):
    return example


@dataclasses.dataclass(frozen=True, eq=False)
class Subject:
    """Files of fixed-length records, decoded, augmented, shuffled and batched."""

    files: list[str]
    #: Files of the same kind that the script does not read.
    other_files: list[str]
    record_bytes: int
    records: int
    decode: Callable
    augment: Callable = unchanged
    epochs: int | None = None
    #: min_after_dequeue. 0 for tf.train.batch, and None if the files are not shuffled either.
    pool: int | None = 200
    batch: int = 20
    pad: bool = False
    #: Other augmentations, by name.
    wrong: dict = dataclasses.field(default_factory=dict)
    right: dict = dataclasses.field(default_factory=dict)
    #: The script's own, if it is written another way in TensorFlow 1.
    old_augment: Callable | None = None

    def old(self):
        with old_graph():
            names = v1.train.string_input_producer(self.files, self.epochs, shuffle=self.pool is not None)
            record = v1.FixedLengthRecordReader(self.record_bytes).read(names)[1]
            example = (self.old_augment or self.augment)(*self.decode(record))
            if self.pool:
                return tf1compat.lift(v1.train.shuffle_batch(example, self.batch, self.pool + 100, self.pool, 2))
            return tf1compat.lift(v1.train.batch(example, self.batch, dynamic_pad=self.pad))

    def rows(self, files=None):
        return tf.data.FixedLengthRecordDataset(self.files if files is None else files, self.record_bytes).map(
            self.decode
        )

    def passes(self, rows=None):
        """Decoded records, in the order that a right port has them."""
        if rows is None and self.pool == 0:
            return self.rows(tf.data.Dataset.from_tensor_slices(self.files).shuffle(9).repeat(self.epochs))
        rows = self.rows() if rows is None else rows
        return (rows if self.pool is None else rows.shuffle(self.records)).repeat(self.epochs)

    def batches(self, examples):
        return (examples.padded_batch if self.pad else examples.batch)(self.batch, drop_remainder=True)

    def finish(self, rows, augment=None):
        return self.batches(rows.map(augment or self.augment))

    def but(self, **changes):
        return dataclasses.replace(self, **{"wrong": {}, "right": {}, "old_augment": None, **changes})


class Sliced(Subject):
    """The same records as arrays in `slice_input_producer`, as in samples/numpy_arrays."""

    def old(self):
        arrays = [column.numpy() for column in next(iter(self.rows().batch(self.records)))]
        with old_graph():
            example = self.augment(*v1.train.slice_input_producer(arrays, self.epochs))
            return tf1compat.lift(v1.train.batch(example, self.batch, num_threads=2))


class Joined(Subject):
    """TFRecord files, with a reader and a decoder for each of two threads."""

    def old(self):
        with old_graph():
            names = v1.train.string_input_producer(self.files, self.epochs)
            examples = [self.augment(*self.decode(v1.TFRecordReader().read(names)[1])) for _ in range(2)]
            return tf1compat.lift(v1.train.shuffle_batch_join(examples, self.batch, self.pool + 100, self.pool))

    def rows(self, files=None):
        return tf.data.TFRecordDataset(self.files if files is None else files).map(self.decode)


class Lines(Subject):
    """Text files with a header line, which are read several lines at a time."""

    def old(self):
        with old_graph():
            names = v1.train.string_input_producer(self.files, self.epochs)
            examples = self.decode(v1.TextLineReader(skip_header_lines=1).read_up_to(names, 16)[1])
            batch = v1.train.shuffle_batch(examples, self.batch, self.pool + 100, self.pool, enqueue_many=True)
            return tf1compat.lift(batch)

    def rows(self, files=None):
        names = self.files if files is None else files
        if not isinstance(names, tf.data.Dataset):
            names = tf.data.Dataset.from_tensor_slices(tf.reshape(names, [-1]))
        return names.flat_map(lambda name: tf.data.TextLineDataset(name).skip(1)).map(self.decode)


def write(folder, name, table, shards):
    paths = [str(Path(folder, f"{name}-{number}.bin")) for number in range(shards)]
    for path, part in zip(paths, np.array_split(np.asarray(table, np.uint8), shards), strict=True):
        part.tofile(path)
    return paths


def subject_of(folder, name, make_row, records, decode, shards=4):
    random = np.random.default_rng(0)
    mine, others = ([make_row(random, number) for number in range(records)] for _ in range(2))
    files = write(folder, name, mine, shards), write(folder, f"other-{name}", others, shards)
    return Subject(*files, len(mine[0]), records, decode)


def scene(random, number):
    """A class, a box, a 12 x 12 picture with a bright square in that box, and the square's mask."""
    top, left = random.integers(0, 8, 2)
    mask = np.zeros((12, 12), int)
    mask[top : top + 5, left : left + 5] = 1
    return [
        number % 5,
        top,
        left,
        top + 5,
        left + 5,
        *(random.integers(0, 120, (12, 12)) + 120 * mask).flat,
        *mask.flat,
    ]


def scene_decoder(*names):
    def decode(record):
        row = tf.cast(tf.io.decode_raw(record, tf.uint8), tf.float32)
        image, mask = tf.reshape(row[5:149], [12, 12, 1]) / 255, tf.reshape(row[149:], [12, 12, 1])
        parts = {"image": image, "mask": mask, "box": tf.reshape(row[1:5], [4]), "label": tf.cast(row[0], tf.int32)}
        return tuple(parts[name] for name in names)

    return decode


def crop(image, size=10):
    return tf.image.random_crop(image, [size, size, image.shape[-1]])


def maybe(chance, changed, kept):
    return tf.where(uniform([]) < chance, changed, kept)


def on_image(function):
    return lambda image, *rest: (function(image), *rest)


def on_images(**functions):
    return {name.replace("_", " "): on_image(function) for name, function in functions.items()}


def window(image, top, left):
    return tf.reshape(image[top : top + 10, left : left + 10], [10, 10, image.shape[-1]])


def offset(end=3):
    return uniform([], 0, end, tf.int32)


def cropped(plain):
    def diagonal(image):
        both = offset()
        return flip(window(image, both, both))

    return plain.but(
        augment=on_image(lambda x: flip(crop(x))),
        wrong=on_images(
            no_flip=crop,
            always_flipped=lambda x: crop(x)[:, ::-1],
            flipped_one_time_in_three=lambda x: (lambda y: maybe(0.35, y[:, ::-1], y))(crop(x)),
            wrong_axis=lambda x: tf.image.random_flip_up_down(crop(x)),
            an_extra_flip=lambda x: tf.image.random_flip_up_down(flip(crop(x))),
            centre_crop=lambda x: flip(x[1:11, 1:11]),
            offsets_one_short=lambda x: flip(window(x, offset(2), offset(2))),
            one_offset_for_both_axes=diagonal,
            resized_and_not_cropped=lambda x: flip(tf.image.resize(x, [10, 10])),
            a_constant_stateless_seed=lambda x: flip(tf.image.stateless_random_crop(x, [10, 10, 1], [1, 2])),
            a_seed_from_the_record=lambda x: flip(
                tf.image.stateless_random_crop(x, [10, 10, 1], [tf.cast(tf.reduce_sum(x) * 255, tf.int32), 0])
            ),
            drawn_once_in_Python=lambda x: flip(window(x, *np.random.default_rng(0).integers(0, 3, 2))),
            a_rare_extra_step=lambda x: (lambda y: maybe(0.03, 1 - y, y))(flip(crop(x))),
        ),
        right=on_images(
            flipped_first=lambda x: crop(flip(x)),
            sliced_by_hand=lambda x: (lambda y: maybe(0.5, y, y[:, ::-1]))(window(x, 2 - offset(), offset())),
        ),
    )


def lit(plain):
    def light(x, brightness=0.2, low=0.7, high=1.3):
        return tf.image.random_contrast(tf.image.random_brightness(flip(x), brightness), low, high)

    def tied(x):
        draw = uniform([])
        return tf.image.adjust_contrast(flip(x) + (draw - 0.5) * 0.4, 0.7 + 0.6 * draw)

    return plain.but(
        augment=on_image(light),
        wrong=on_images(
            less_brightness=lambda x: light(x, brightness=0.17),
            more_contrast=lambda x: light(x, high=1.4),
            only_brighter=lambda x: light(x + 0.1, brightness=0.1),
            normal_and_not_uniform=lambda x: light(x + tf.random.normal([], 0, 0.1155), brightness=0),
            brightness_for_each_pixel=lambda x: light(x + uniform([12, 12, 1], -0.2, 0.2), brightness=0),
            one_draw_for_two_ops=tied,
            clipped=lambda x: tf.clip_by_value(light(x), 0, 1),
        ),
        right=on_images(
            in_another_order=lambda x: flip(tf.image.random_contrast(x, 0.7, 1.3) - uniform([], -0.2, 0.2)),
        ),
    )


def noisy(plain):
    def noise(x, spread=0.05):
        return x + tf.random.normal(x.shape, 0, spread)

    return plain.but(
        augment=on_image(noise),
        wrong=on_images(
            a_little_more_noise=lambda x: noise(x, 0.055),
            uniform_noise=lambda x: x + uniform(x.shape, -0.0866, 0.0866),
            noise_made_once=lambda x: x + np.random.default_rng(0).normal(0, 0.05, x.shape).astype(np.float32),
            noise_for_each_row=lambda x: x + tf.random.normal([12, 1, 1], 0, 0.05),
        ),
        right=on_images(scaled_by_hand=lambda x: x - 0.05 * tf.random.normal(x.shape)),
    )


def masked(plain):
    def together(image, mask):
        both = flip(crop(tf.concat([image, mask], 2)))
        return both[..., :1], both[..., 1:]

    def crop_only(image, mask):
        both = crop(tf.concat([image, mask], 2))
        return flip(both[..., :1]), flip(both[..., 1:])

    def by_seed(image, mask):
        where, side = tf.unstack(uniform([2, 2], 0, 2**31 - 1, tf.int32))
        parts = (tf.image.stateless_random_crop(part, [10, 10, 1], where) for part in (image, mask))
        return tuple(tf.image.stateless_random_flip_left_right(part, side) for part in parts)

    def op_seeds(image, mask):
        return tuple(flip(tf.image.random_crop(part, [10, 10, 1], seed=1), seed=2) for part in (image, mask))

    return plain.but(
        decode=scene_decoder("image", "mask"),
        augment=together,
        old_augment=op_seeds,
        wrong={
            "mask drawn apart": lambda image, mask: (flip(crop(image)), flip(crop(mask))),
            "mask flipped apart": crop_only,
            "mask not augmented": lambda image, mask: (flip(crop(image)), mask[1:11, 1:11]),
        },
        right={"stateless ops with one seed": by_seed},
    )


def boxed(plain):
    def mirrored(box, side=12):
        return tf.stack([box[0], side - box[3], box[2], side - box[1]])

    def augment(image, box, side=12):
        image = tf.image.random_brightness(image, 0.1)
        return tf.cond(uniform([]) < 0.5, lambda: (image[:, ::-1], mirrored(box, side)), lambda: (image, box))

    return plain.but(
        decode=scene_decoder("image", "box"),
        augment=augment,
        wrong={
            "box not flipped": lambda image, box: (augment(image, box)[0], box),
            "box flipped apart": lambda image, box: (augment(image, box)[0], augment(image, box)[1]),
            "box one pixel off": lambda image, box: augment(image, box, 11),
        },
    )


def in_python(plain):
    def turn(image, turns=4):
        return np.rot90(image, np.random.randint(turns)).copy()

    def called(function, caller=tf.numpy_function):
        return lambda x: tf.ensure_shape(caller(function, [x], tf.float32), x.shape)

    return plain.but(
        augment=on_image(called(turn)),
        old_augment=on_image(called(turn, v1.py_func)),
        wrong=on_images(one_turn_too_few=called(lambda x: turn(x, 3))),
        right=on_images(in_TensorFlow=lambda x: tf.ensure_shape(tf.image.rot90(x, offset(4)), x.shape)),
    )


def zoomed(plain):
    """Too unlike its record to be traced, so only pins can pass it."""

    def zoom(image, least=0.1):
        corner, size, _ = tf.image.sample_distorted_bounding_box(
            [12, 12, 1], tf.zeros([1, 0, 4]), 0, 0, area_range=[least, 1], use_image_if_no_bounding_boxes=True
        )
        part = tf.ensure_shape(tf.slice(image, corner, size), [None, None, 1])
        return flip(tf.image.resize(part, [8, 8])) + tf.random.normal([8, 8, 1], 0, 0.3)

    return plain.but(augment=on_image(zoom), wrong=on_images(less_zoom=lambda x: zoom(x, 0.6)))


def sentences(folder, records):
    def sentence(random, number):
        return [number % 3, random.integers(12, 30), *random.integers(2, 250, 30)]

    def decode(record):
        row = tf.cast(tf.io.decode_raw(record, tf.uint8), tf.int32)
        return row[2 : 2 + row[1]], row[0]

    def dropping(chance, mark=1):
        return on_image(lambda words: tf.where(uniform(tf.shape(words)) < chance, mark, words))

    return subject_of(folder, "sentences", sentence, records, decode).but(
        augment=dropping(0.1), pool=0, pad=True, wrong={"more words dropped": dropping(0.14)}
    )


def cifar(folder):
    """The data and the decoder of samples/cifar, with the usual augmentation."""
    maker = runpy.run_path(str(SAMPLES / "cifar" / "make_data.py"))
    before = os.getcwd()
    os.chdir(folder)
    try:
        maker["write_binaries"](300)
    finally:
        os.chdir(before)
    table = np.concatenate([np.fromfile(Path(folder, name), np.uint8) for name in maker["FILES"]]).reshape(600, -1)

    def decode(record):
        values = tf.io.decode_raw(record, tf.uint8)
        image = tf.transpose(tf.reshape(values[1:], [3, 32, 32]), [1, 2, 0])
        return tf.cast(image, tf.float32), tf.cast(values[0], tf.int32)

    def distort(image, size=28):
        image = tf.image.random_brightness(flip(crop(image, size)), 63)
        return tf.image.per_image_standardization(tf.image.random_contrast(image, 0.2, 1.8))

    files = write(folder, "cifar", table[:300], 4), write(folder, "other-cifar", table[300:], 4)
    wrong = on_images(
        channels_reversed=lambda x: distort(x[..., ::-1]), smaller_shifts=lambda x: distort(x[1:31, 1:31])
    )
    return Subject(*files, table.shape[1], 300, decode, on_image(distort), pool=100, wrong=wrong)


def eight_files(folder, pattern):
    return [str(Path(folder, pattern.format(number))) for number in range(8)]


def photographs(folder, records):
    """JPEG pictures of many sizes, as in samples/image_folders, in TFRecords."""
    random, paths = np.random.default_rng(0), eight_files(folder, "photographs-{}.tfrecords")
    for path in paths:
        with tf1compat.records.Writer(path) as writer:
            for number in range(records // 4):
                picture = tf.image.resize(random.integers(0, 256, (8, 8, 3)), random.integers(20, 40, 2))
                writer.write({"jpeg": tf.io.encode_jpeg(tf.cast(picture, tf.uint8)).numpy(), "label": number % 4})

    def decode(record):
        spec = {"jpeg": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
        parsed = tf.io.parse_single_example(record, spec)
        image = tf.image.resize(tf.io.decode_jpeg(parsed["jpeg"], 3), [16, 16]) / 255
        return image, tf.cast(parsed["label"], tf.int32)

    def distort(image, hue=0.05):
        return tf.image.random_hue(flip(crop(image, 14)), hue)

    wrong = on_images(more_hue=lambda x: distort(x, 0.1), no_hue=lambda x: flip(crop(x, 14)))
    return Joined(paths[:4], paths[4:], 0, records, decode, on_image(distort), pool=100, wrong=wrong)


def table(folder, records):
    random, paths = np.random.default_rng(0), eight_files(folder, "table-{}.csv")
    for path in paths:
        rows = np.column_stack([random.normal(size=(records // 4, 4)).round(3), np.arange(records // 4) % 3])
        np.savetxt(path, rows, "%g", ",", header="a,b,c,d,label", comments="")

    def decode(line):
        *values, label = tf.io.decode_csv(line, [[0.0]] * 4 + [[0]])
        return tf.reshape(tf.stack(values, -1), tf.concat([tf.shape(line), [2, 2, 1]], 0)), label

    return Lines(paths[:4], paths[4:], 0, records, decode)


def subjects(folder, records=1000):
    """By name."""
    plain = subject_of(folder, "scenes", scene, records, scene_decoder("image", "label"))
    return {
        "plain": plain,
        "plain, 3 epochs": plain.but(epochs=3),
        "plain, fixed order": plain.but(pool=None),
        "plain, files shuffled": plain.but(pool=0),
        "cropped": cropped(plain),
        "cropped, fixed order": cropped(plain).but(pool=None),
        "lit, 2 epochs": lit(plain.but(epochs=2)),
        "noisy": noisy(plain),
        "masked": masked(plain),
        "boxed": boxed(plain),
        "turned in Python": in_python(plain),
        "zoomed": zoomed(plain),
        "sentences": sentences(folder, records // 2),
        "cifar": cifar(folder),
        "arrays": Sliced(**vars(plain.but(augment=on_image(flip), pool=records))),
        "photographs": photographs(folder, records // 5),
        "table": table(folder, records),
    }
