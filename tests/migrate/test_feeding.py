"""`migrate` on pipelines that depend on the script's Python: its threads, a fed batch size, a choice of queue."""

import itertools

import numpy as np
import pytest

from tests.migrate.tools import load

THREADS = """
    import threading
    import numpy as np
    import tensorflow as tf

    sess, coord = tf.Session(), tf.train.Coordinator()
    batches = []

    def queue_for(work, *arguments, threads=1):
        row, label = tf.placeholder(tf.float32, [2]), tf.placeholder(tf.int32, [])
        queue = tf.FIFOQueue(50, [tf.float32, tf.int32], [[2], []])
        parts = dict(row=row, label=label, put=queue.enqueue([row * 2, label]), close=queue.close())
        batches.append(queue.dequeue_many(2))
        for _ in range(threads):
            threading.Thread(target=work, args=(parts, *arguments), daemon=True).start()

    def in_order(parts, table):
        try:
            for number, values in enumerate(table):
                if coord.should_stop():
                    break
                sess.run(parts["put"], feed_dict={parts["label"]: number, parts["row"]: values})
        except tf.errors.CancelledError:
            pass
        finally:
            sess.run(parts["close"])

    def at_random(parts):
        with coord.stop_on_exception():
            while not coord.should_stop():
                sess.run(parts["put"], {parts["row"]: np.random.rand(2), parts["label"]: 7})

    def using_up(parts, left):
        while left:
            sess.run(parts["put"], {parts["row"]: np.random.rand(2), parts["label"]: left.pop()})
        sess.run(parts["close"])

    def in_one_buffer(parts):
        values = np.zeros(2)
        for number in range(6):
            values += 1
            sess.run(parts["put"], {parts["row"]: values, parts["label"]: number})
        sess.run(parts["close"])

    queue_for(in_order, np.arange(12.0).reshape(6, 2))
    queue_for(at_random, threads=2)
    queue_for(using_up, list(range(6)))
    queue_for(in_one_buffer)
    drawn = tf.py_func(lambda: np.random.randint(5, size=1000), [], tf.int64)
    batches.append(tf.train.batch([drawn], 500, enqueue_many=True, shapes=[[]]))
    sess.run(batches)
"""


@pytest.mark.slow
def test_feeding_code_becomes_a_generator_only_where_its_copy_is_proved(cli, script, tmp_path):
    done = cli("migrate", "-o", "ported.py", script(THREADS), timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "since it changes left as it goes" in done.stdout
    assert "since its copy gives other values than the queue was seen to get" in done.stdout
    assert "the generator is left for you to write" in done.stdout
    module = load(tmp_path / "ported.py")
    rows, labels = map(np.concatenate, zip(*module.make_dataset(), strict=True))
    assert (rows.ravel().tolist(), labels.tolist()) == (list(range(0, 24, 2)), list(range(6)))
    drawn = np.concatenate([rows for rows, _ in itertools.islice(module.make_dataset_2(), 20)])
    assert len(np.unique(drawn)) == drawn.size
    assert set(next(iter(module.make_dataset_5())).numpy()) == set(range(5))


@pytest.mark.slow
def test_a_fed_batch_size_a_choice_of_queue_one_branch_and_two_shuffles(cli, script, tmp_path):
    old = """
        import tensorflow as tf
        from tensorflow.python.ops import control_flow_ops

        def numbers(count, shuffle=False):
            return tf.train.range_input_producer(count, 1, shuffle=shuffle)

        size, which = tf.placeholder(tf.int32, []), tf.placeholder(tf.int32, [])
        sized = tf.train.batch([numbers(6).dequeue()], size)
        chosen = tf.QueueBase.from_list(which, [numbers(2), numbers(4)]).dequeue_many(2)
        number = numbers(2).dequeue()
        taken = control_flow_ops.switch(number, tf.equal(tf.random_uniform([], maxval=1, dtype=tf.int32), 0))[1]
        merged = tf.train.batch([control_flow_ops.merge([taken * 3])[0]], 2)
        pairs = tf.train.batch([tf.train.range_input_producer(rows).dequeue() for rows in (40, 50)], 10)
        tf.Session().run([sized, chosen, merged, pairs], {size: 3, which: 0})
        """
    done = cli("migrate", "-o", "ported.py", script(old), timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    module = load(tmp_path / "ported.py")
    made = [module.make_dataset, module.make_dataset_2, module.make_dataset_3, module.make_dataset_4]
    expected = [[[0, 1, 2], [3, 4, 5]], [[0, 1]], [[0, 1], [2, 3]], [[0, 3]]]
    assert [[batch.numpy().tolist() for batch in make()] for make in made] == expected
    assert "shuffles 2 sources apart" in done.stdout


@pytest.mark.slow
def test_a_small_fed_sample_with_seeded_draws_is_proved_under_pins(cli, script):
    old = """
        import numpy as np
        import tensorflow as tf

        tf.set_random_seed(1)
        rows, flips = tf.placeholder(tf.float32, [None, 6, 6, 1]), tf.placeholder(tf.bool, [None])
        queue = tf.FIFOQueue(100, [tf.float32, tf.bool], [[6, 6, 1], []])
        image, flip = queue.dequeue()
        image = tf.cond(flip, lambda: tf.image.random_flip_left_right(image), lambda: image)
        batch = tf.train.batch([tf.random_crop(image, [5, 5, 1])], 4, num_threads=2)
        sess = tf.Session()
        sess.run(queue.enqueue_many([rows, flips]), {rows: np.random.rand(12, 6, 6, 1), flips: [True] * 12})
        sess.run(batch)
        """
    done = cli("migrate", "-o", "ported.py", script(old), timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "with the draws of both sides pinned" in done.stdout
