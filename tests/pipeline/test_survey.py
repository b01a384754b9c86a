"""Finding a graph's pipelines, where each ends, and which have no faithful translation."""

import pytest
import tensorflow as tf

from tests.graphs import FEATURES, decode, old_graph, records, shards, v1
from tf1compat._messages import BadInput, Unsupported
from tf1compat.pipeline.description import type_of
from tf1compat.pipeline.survey import Declined, survey


def fed_from_python(names):
    queue = v1.FIFOQueue(4, tf.int32, [[]])
    queue.enqueue(v1.placeholder(tf.int32, []))
    return queue.dequeue_many(2)


def placeholder_in_the_decoder(names):
    return v1.train.batch([decode(records(names))[0] * v1.placeholder(tf.float32, [])], 2)


def python_generator(names):
    return v1.train.batch([v1.py_func(lambda: 1, [], tf.int64)], 2, shapes=[[]])


def decoder_updates_a_variable(names):
    return v1.train.batch([decode(records(names))[1], v1.assign_add(v1.Variable(0), 1)], 2)


def decoder_reads_a_changing_variable(names):
    step = v1.Variable(0)
    v1.assign_add(step, 1)
    return v1.train.batch([decode(records(names))[1] + step], 2)


def two_batchers_on_one_reader(names):
    image, label = decode(records(names))
    return v1.train.batch([image], 2), v1.train.batch([label], 2)


def two_readers_on_one_file_queue(names):
    files = v1.train.string_input_producer(names)
    return [v1.train.batch([v1.TFRecordReader().read(files)[1]], 2) for _ in range(2)]


def one_reader_on_two_file_queues(names):
    reader = v1.TFRecordReader()
    return [v1.train.batch([reader.read(v1.train.string_input_producer([name]))[1]], 2) for name in names]


def two_reads_in_one_step(names):
    reader, files = v1.TFRecordReader(), v1.train.string_input_producer(names)
    return v1.train.batch([reader.read(files)[1], reader.read(files)[1]], 2)


def the_model_takes_single_examples_too(names):
    image, _ = decode(records(names))
    v1.train.GradientDescentOptimizer(1).minimize(tf.reduce_sum(image * v1.Variable(1.0)))
    return v1.train.batch([image], 2)


def fed_batch_size(names):
    return v1.train.batch([records(names)], v1.placeholder(tf.int32, []))


def queue_chosen_at_run_time(names):
    queues = [v1.train.string_input_producer([name]) for name in names]
    return v1.QueueBase.from_list(tf.random.uniform([], 0, 2, tf.int32), queues).dequeue()


@pytest.mark.parametrize(
    ("flow", "reason"),
    [
        (fed_from_python, "fed from Python"),
        (placeholder_in_the_decoder, "through the placeholder"),
        (python_generator, "py_func that reads no record"),
        (decoder_updates_a_variable, "updates a variable"),
        (decoder_reads_a_changing_variable, "changes while it runs"),
        (two_batchers_on_one_reader, "two consumers"),
        (two_readers_on_one_file_queue, "two consumers"),
        (one_reader_on_two_file_queues, "one reader serves two queues"),
        (two_reads_in_one_step, "two elements"),
        (the_model_takes_single_examples_too, "two consumers"),
        (fed_batch_size, "batch size is fed"),
        (queue_chosen_at_run_time, "chosen as the script runs"),
    ],
)
def test_what_has_no_translation_is_declined_with_its_line(flow, reason, tmp_path):
    with old_graph() as graph:
        flow(shards(tmp_path, 3, 3))
    found = survey(graph)
    assert found
    for pipeline in found:
        assert isinstance(pipeline, Declined)
        assert isinstance(pipeline.error, Unsupported)
        assert reason in pipeline.error.args[0]
        assert ".py:" in pipeline.error.args[0]


def test_a_pattern_that_matches_nothing_is_bad_input(tmp_path):
    with old_graph() as graph:
        v1.train.batch([records(tf.identity(v1.train.match_filenames_once(str(tmp_path / "none-*"))))], 2)
    (found,) = survey(graph)
    assert isinstance(found.error, BadInput)
    assert "none-*" in str(found.error)


def test_pipelines_come_in_the_order_built_and_towers_count_once(tmp_path):
    with old_graph() as graph:
        v1.train.batch([records(shards(tmp_path, 3))], 2, name="train")
        numbers = v1.train.range_input_producer(5)
        numbers.dequeue(name="tower_0"), numbers.dequeue(name="tower_1")
    assert [(found.name, len(found.last_dequeues)) for found in survey(graph)] == [("train", 1), ("tower_0", 2)]


def test_a_summary_of_single_examples_is_noted(tmp_path):
    with old_graph() as graph:
        image, label = decode(records(shards(tmp_path, 3)))
        v1.summary.image("example", image[None])
        v1.train.batch([image, label], 2)
    (found,) = survey(graph)
    assert "takes an element away" in found.notes[0]


def outputs(graph, *fetched):
    (found,) = survey(graph, fetched=fetched)
    return [type_of(value) for value in found.outputs]


def test_with_no_batching_queue_the_pipeline_ends_where_the_model_starts(tmp_path):
    with old_graph() as graph:
        image, label = decode(records(shards(tmp_path, 3)))
        v1.summary.histogram("pixels", image * 2)
        v1.summary.merge_all()
        loss = tf.reduce_sum(image * v1.Variable(1.0)) + v1.Variable(1.0) * tf.cast(label, tf.float32)
        v1.train.GradientDescentOptimizer(1).minimize(loss)
    assert outputs(graph, loss) == outputs(graph) == ["float32[6,5,3]", "float32[]"]


def test_with_no_model_it_ends_at_what_the_script_fetches(tmp_path):
    with old_graph() as graph:
        image, label = decode(records(shards(tmp_path, 3)))
    assert outputs(graph) == ["float32[6,5,3]", "int32[]"]
    assert outputs(graph, label, image) == ["int32[]", "float32[6,5,3]"]


def test_only_parsing_extends_a_pipeline_past_its_batch(tmp_path):
    with old_graph() as graph:
        tf.one_hot(v1.train.batch([decode(records(shards(tmp_path, 3)))[1]], 2), 9)
    assert outputs(graph) == ["int32[2]"]
    with old_graph() as graph:
        spec = {"label": FEATURES["label"], "words": tf.io.VarLenFeature(tf.int64)}
        tf.io.parse_example(v1.train.batch([records(shards(tmp_path, 3))], 2), spec)
    assert outputs(graph) == ["sparse int64[?,?]", "int64[2]"]


def test_an_assertion_on_a_value_does_not_end_the_pipeline_early():
    with old_graph() as graph:
        start = v1.train.range_input_producer(5, shuffle=False).dequeue()
        words = tf.ensure_shape(tf.range(9)[start : start + 3], [3])
        with tf.control_dependencies([tf.debugging.assert_positive(words + 0)]):
            tf.gather(v1.Variable(tf.zeros([9])), words)
    assert outputs(graph) == ["int32[3]"]
