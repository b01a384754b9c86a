import tensorflow as tf

from tf1compat.crosscheck.outline import outline_of


def test_sampling_among_endless_datasets_is_endless_and_holds_nothing_back():
    shard = tf.data.Dataset.range(5).repeat()
    outline = outline_of(tf.data.Dataset.sample_from_datasets([shard, shard]).batch(2))
    assert (outline.endless, outline.may_shuffle, outline.passes_held(10, 2)) == (True, True, 0)
