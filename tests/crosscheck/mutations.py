"""Wrong and right ways to write a port. Each takes a Subject and gives a dataset. `only_if` says where it applies."""

import functools

import numpy as np
import tensorflow as tf

from tests.crosscheck.subjects import on_image, unchanged

Dataset = tf.data.Dataset


def only_if(*conditions):
    def decorate(build):
        def conditional(s):
            return build(s)

        conditional.conditions = conditions
        return conditional

    return decorate


def endless(s):
    return s.epochs is None


def finite(s):
    return s.epochs is not None


def pooled(s):
    return bool(s.pool)


def shuffled(s):
    return s.pool is not None


def augmented(s):
    return s.augment is not unchanged


def labelled(s):
    return s.rows().element_spec[1].dtype == tf.int32


def graph_draws(s):
    return augmented(s) and not s.pad and not is_python(s)


def is_python(s):
    graph = tf.function(s.augment).get_concrete_function(*s.rows().element_spec).graph
    return any(op.type == "PyFunc" for op in graph.get_operations())


def floats(s):
    return s.rows().element_spec[0].dtype == tf.float32


def right(s):
    return s.finish(s.passes())


def after(function):
    return lambda s: s.batches(s.passes().map(s.augment).map(function))


def from_rows(change):
    return lambda s: s.finish(s.passes(change(s)))


def second_shuffled_apart(s):
    first, second = (s.passes().map(s.augment).map(lambda *row, n=n: row[n]) for n in (0, 1))
    return s.batches(Dataset.zip(first, second))


def second_one_late(s):
    return Dataset.zip(s.rows().map(lambda x, y: x), s.rows().repeat().skip(1).map(lambda x, y: y))


def with_seeds(s, rows, seeds):
    """Each example is augmented with the draws that its seed fixes."""

    def augment(row, seed):
        shift = tf.random.stateless_uniform([2], [seed, 0], 0, 3, tf.int32)
        image = tf.reshape(row[0][shift[0] : shift[0] + 10, shift[1] : shift[1] + 10], [10, 10, 1])
        return tf.image.stateless_random_flip_left_right(image, [seed, 1]), row[1]

    return s.batches(Dataset.zip(rows, seeds).map(augment))


def crops(s):
    return labelled(s) and right(s).element_spec[0].shape[1:] == [10, 10, 1]


def once_for_a_batch(s):
    """The examples ride through the augmentation as the channels of one."""

    def augment(images, rest):
        stacked = s.augment(tf.transpose(images[..., 0], [1, 2, 0]), rest)[0]
        return tf.transpose(stacked, [2, 0, 1])[..., None], rest

    return s.batches(s.passes()).map(augment)


def table_of(s):
    rows = list(s.rows().as_numpy_iterator())
    return rows, s.rows().element_spec


def generated(s, order, epochs=None):
    rows, signature = table_of(s)

    def examples():
        for _ in range(epochs or s.epochs or 2**62):
            yield from (rows[index] for index in order(len(rows)))

    return s.finish(Dataset.from_generator(examples, output_signature=signature))


def file_names(s):
    return Dataset.from_tensor_slices(s.files)


WRONG = {
    "other files": from_rows(lambda s: s.rows(s.other_files)),
    "half of the files": from_rows(lambda s: s.rows(s.files[:2])),
    "a file too many": from_rows(lambda s: s.rows(s.files + s.other_files[:1])),
    "a file listed twice": from_rows(lambda s: s.rows(s.files + s.files[:1])),
    "one record left out": only_if(endless)(from_rows(lambda s: s.rows().skip(1))),
    "one record twice": only_if(endless)(from_rows(lambda s: s.rows().concatenate(s.rows().take(1)))),
    "a class filtered out": only_if(labelled)(from_rows(lambda s: s.rows().filter(lambda x, y: y != 1))),
    "drawn with replacement": only_if(pooled)(lambda s: generated(s, lambda n: np.random.randint(0, n, n))),
    "files weighted unevenly": only_if(pooled, endless)(
        lambda s: s.finish(
            Dataset.sample_from_datasets([s.passes(s.rows([name])) for name in s.files], [0.3, 0.25, 0.25, 0.2])
        )
    ),
    "classes renumbered": only_if(labelled)(after(lambda x, y: (x, tf.where(y < 2, 1 - y, y)))),
    "labels counted from 1": only_if(labelled)(after(lambda x, y: (x, y + 1))),
    "components shuffled apart": only_if(pooled)(second_shuffled_apart),
    "components one record apart": from_rows(second_one_late),
    "another dtype": after(lambda x, y: (x, tf.cast(y, tf.float64))),
    "scaled by 256 for 255": only_if(floats, lambda s: s.epochs != 2)(after(on_image(lambda x: x * (255 / 256)))),
    "not centred alike": only_if(floats)(after(on_image(lambda x: x - 0.5))),
    "transposed": only_if(floats)(from_rows(lambda s: s.rows().map(on_image(lambda x: tf.transpose(x, [1, 0, 2]))))),
    "never shuffled": only_if(shuffled)(lambda s: s.finish(s.rows().repeat(s.epochs))),
    "shuffled too little": only_if(pooled)(lambda s: s.finish(s.rows().repeat(s.epochs).shuffle(10))),
    "only the files shuffled": only_if(pooled)(lambda s: s.finish(s.rows(file_names(s).shuffle(9).repeat(s.epochs)))),
    "interleaved and not shuffled": only_if(pooled)(
        lambda s: s.finish(file_names(s).shuffle(9).interleave(s.rows, 4).repeat(s.epochs))
    ),
    "shuffled after batching": only_if(pooled)(lambda s: s.finish(s.rows().repeat(s.epochs)).shuffle(200)),
    "one order for every pass": only_if(shuffled)(
        lambda s: s.finish(s.rows().shuffle(s.records, reshuffle_each_iteration=False).repeat(s.epochs))
    ),
    "batches cached and shuffled": only_if(pooled)(
        lambda s: s.finish(s.batches(s.rows().shuffle(s.records)).cache().shuffle(99).repeat(s.epochs).unbatch())
    ),
    "shuffled by mistake": only_if(lambda s: s.pool is None)(lambda s: s.finish(s.passes().shuffle(50))),
    "ends after 2 passes": only_if(endless)(lambda s: s.finish(s.but(epochs=2).passes())),
    "ends after 1000 passes": only_if(endless)(lambda s: s.finish(s.but(epochs=1000).passes())),
    "a generator that ends": only_if(endless, pooled)(lambda s: generated(s, np.random.permutation, 10)),
    "never ends": only_if(finite)(lambda s: s.finish(s.but(epochs=None).passes())),
    "an epoch short": only_if(finite)(lambda s: s.finish(s.but(epochs=s.epochs - 1).passes())),
    "endless, and cut off": only_if(finite)(
        lambda s: s.finish(s.rows().repeat().shuffle(s.records).take(s.epochs * s.records))
    ),
    "another batch size": lambda s: right(s.but(batch=s.batch + 1)),
    "cached after the augmentation": only_if(augmented)(lambda s: s.batches(s.passes(s.rows().map(s.augment).cache()))),
    "augmented twice": only_if(
        augmented, lambda s: right(s).element_spec == s.batches(s.rows()).element_spec, lambda s: not is_python(s)
    )(lambda s: s.finish(s.passes().map(s.augment))),
    "one draw for a batch": only_if(crops)(once_for_a_batch),
    "one draw for a batch, shuffled again": only_if(crops, pooled)(
        lambda s: s.batches(once_for_a_batch(s).unbatch().shuffle(200))
    ),
    "one draw for a pass": only_if(crops)(
        lambda s: with_seeds(s, s.passes(), Dataset.counter().map(lambda n: n // s.records))
    ),
    "the same draws in every pass": only_if(crops)(
        lambda s: with_seeds(s, s.passes(), Dataset.range(s.records).repeat())
    ),
    "the same draws in every batch": only_if(crops)(lambda s: with_seeds(s, s.passes(), Dataset.range(20).repeat())),
}

RIGHT = {
    "shuffle, then repeat": right,
    "repeat, then the script's pool": only_if(pooled)(
        lambda s: s.finish(s.rows().repeat(s.epochs).shuffle(s.pool + 1))
    ),
    "repeat, then a pool of 5 passes": only_if(pooled)(
        lambda s: s.finish(s.rows().repeat(s.epochs).shuffle(5 * s.records))
    ),
    "augmented before the shuffle": only_if(pooled)(lambda s: s.batches(s.passes(s.rows().map(s.augment)))),
    "cached, parallel and prefetched": lambda s: s.batches(
        s.passes(s.rows().cache()).map(s.augment, tf.data.AUTOTUNE, deterministic=not s.pool)
    ).prefetch(2),
    "files interleaved, with a seed": only_if(pooled)(
        lambda s: s.finish(file_names(s).shuffle(9, 1).repeat(s.epochs).interleave(s.rows, 8).shuffle(400, 2))
    ),
    "files shuffled after repeat": only_if(pooled)(
        lambda s: s.finish(s.rows(file_names(s).repeat(s.epochs).shuffle(8)).shuffle(300))
    ),
    "a generator": only_if(pooled)(lambda s: generated(s, np.random.permutation)),
    "augmented after batching": only_if(graph_draws)(
        lambda s: s.batches(s.passes()).map(
            lambda *batch: tf.map_fn(
                lambda row: s.augment(*row), batch, fn_output_signature=s.rows().map(s.augment).element_spec
            )
        )
    ),
    "a seed for each example": only_if(crops)(lambda s: with_seeds(s, s.passes(), Dataset.counter())),
}


@functools.cache
def holds(subject, condition):
    """Some conditions build a dataset to find out."""
    return condition(subject)


def ports(subject):
    """Every port of a subject: whether it is right, its kind, and the function that makes its dataset."""
    for is_right, builds, augmentations in (True, RIGHT, subject.right), (False, WRONG, subject.wrong):
        for kind, build in builds.items():
            if all(holds(subject, condition) for condition in getattr(build, "conditions", ())):
                yield is_right, kind, lambda build=build: build(subject)
        for kind, augment in augmentations.items():
            yield is_right, kind, lambda augment=augment: subject.finish(subject.passes(), augment)
