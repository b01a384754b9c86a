"""Draws old pipelines, and things for a script to do with them. What the queues answer never depends on timing."""

import random
import textwrap
from typing import NamedTuple

#: Every source gives the numbers 0 to 11 in each epoch.
PREAMBLE = r"""
    import os

    def save_lines(stem, word):
        for part, numbers in enumerate((range(5), range(5, 12))):
            with open("next", "w") as file:
                file.write("n,word\n" + "".join("%d,%s\n" % (n, word) for n in numbers))
            os.replace("next", "%s-%d.csv" % (stem, part))
        return ["%s-%d.csv" % (stem, part) for part in range(2)]

    open("a.bin", "wb").write(b"head" + bytes(n for n in range(9) for _ in range(3)))
    open("b.bin", "wb").write(b"head" + bytes(n for n in range(9, 12) for _ in range(3)))

    def squared(n):
        return np.int64(n * n)
"""
_SOURCES = {
    "records": "more, n = decode(tf.TFRecordReader().read(names(FILES, {order}))[1])",
    "lines": (
        "line = tf.TextLineReader(1).read(names(save_lines('{name}', 'old'), {order}))[1]\n"
        "n, more = tf.decode_csv(line, [[0], ['']])"
    ),
    "bytes": (
        "more, record = tf.FixedLengthRecordReader(3, 4).read(names(['a.bin', 'b.bin'], {order}))\n"
        "n = tf.decode_raw(record, tf.uint8)[0]"
    ),
    "slices": "n, more = tf.train.slice_input_producer([np.arange(12), pixels(0, 12, 2)], {order})",
    "range": "n = more = tf.train.range_input_producer(12, {order}).dequeue()",
}
_COLUMNS = [
    "tf.cast(n, tf.float32) / 8 - 0.5",
    "tf.as_string(n, width=3, fill='0')",
    "tf.one_hot(n % 3, 3)",
    "tf.cond(n > 4, lambda: n * 2, lambda: -n)",
    "tf.gather(pixels(1, 12, 2, 2), n)",
    "tf.reshape(tf.py_func(squared, [n], tf.int64), [])",
]
_ORDERED_BATCHING = {
    "batch": "tf.train.batch(columns, size, capacity=4, {last})",
    "padded": "tf.train.batch(columns + [tf.range(n % 4)], size, capacity=4, dynamic_pad=True, {last})",
    "filtered": "tf.train.maybe_batch(columns, n % 3 > 0, size, capacity=4, {last})",
    "twice": "tf.train.batch(tf.train.batch(columns, 2, capacity=2), size, capacity=2, enqueue_many=True, {last})",
    "tight shuffle": "tf.train.shuffle_batch(columns, size, 4, 3, seed=5, {last})",
}
_UNORDERED_BATCHING = {
    "threads": "tf.train.batch(columns, size, 3, {last})",
    "shuffle": "tf.train.shuffle_batch(columns, size, 12, 4, {last})",
    "join": "tf.train.batch_join([columns, columns], size, {last})",
}
#: Each of these shows the script every example that it takes.
_OPEN_CALLS = ["whole", "callable", "in_a_dict", "train", "with_timeout", "all_fed", "save_and_restore", "unrelated"]
_OTHER_CALLS = ["one_column", "one_fed", "new_op", "skip"]

#: Runs each case's calls in a graph of its own, and leaves what they gave in a file.
CALLER = """
class Caller:
    def __init__(self, build, name):
        self.name, self.knobs = name, {}
        self.batch = build(self.knobs)
        self.total = tf.Variable(np.int64(0))
        self.step = self.total.assign_add(tf.reduce_sum(self.batch[0]))
        self.saver = tf.train.Saver()
        self.sess, self.coord = tf.Session(), tf.train.Coordinator()
        self.sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        self.threads = tf.train.start_queue_runners(self.sess, self.coord)

    def whole(self):
        return self.sess.run(self.batch)

    def callable(self):
        return self.sess.make_callable(self.batch)()

    def in_a_dict(self):
        return self.sess.run({"all": self.batch, "again": (self.batch[0],)})["all"]

    def train(self):
        return self.sess.run([self.step, self.batch])[1]

    def with_timeout(self):
        return self.sess.run(self.batch, options=tf.RunOptions(timeout_in_ms=100000))

    def resized(self):
        return self.sess.run(self.batch, {self.knobs["size"]: 7})

    def all_fed(self):
        self.sess.run(self.step, {self.batch[0]: np.ones(self.batch[0].shape[0].value or 2)})

    def save_and_restore(self):
        self.saver.restore(self.sess, self.saver.save(self.sess, "./" + self.name, write_meta_graph=False))

    def unrelated(self):
        self.sess.run(self.total)

    def one_column(self):
        return [self.batch[-1].eval(session=self.sess)]

    def one_fed(self):
        return self.sess.run(self.batch[1:], {self.batch[0]: np.ones(self.batch[0].shape[0].value or 2)})

    def new_op(self):
        return self.sess.run([self.batch[0] + 1])

    def skip(self):
        self.sess.run(self.batch[0].op)

    def turn_over(self):
        # Until the queues have given all that they held, and the open file has ended, timing decides.
        for _ in range(24):
            self.whole()

    def change_gain(self):
        self.knobs["gain"].load(self.sess.run(self.knobs["gain"]) + 1, self.sess)
        self.turn_over()

    def change_files(self):
        save_lines(self.name, "new")
        self.turn_over()

answers = {}
for name, build, calls in CASES:
    with tf.Graph().as_default():
        caller, log = Caller(build, name), answers.setdefault(name, [])
        for call in calls:
            try:
                log.append(getattr(caller, call)())
            except tf.errors.OutOfRangeError:
                log.append("end")
            except Exception as error:
                log.append(str(error))
                break
        else:
            log.append([caller.sess.run(caller.total)[None]])
        caller.coord.request_stop()
        caller.coord.join(caller.threads)
        caller.sess.close()
pickle.dump(answers, open("answers.pickle", "wb"))
"""


class Case(NamedTuple):
    name: str
    #: The body of a function that returns the batch, and leaves in `knobs` what may be fed or changed.
    body: str
    calls: list[str]
    #: If not, the input is finite and the calls drain it.
    is_ordered: bool


def draw_cases(seed, count):
    return [_draw(random.Random(f"{seed} {number}"), f"case{number}") for number in range(count)]


def _draw(chance, name):
    batching = chance.choice([*_ORDERED_BATCHING, *_UNORDERED_BATCHING])
    is_ordered, source = batching in _ORDERED_BATCHING, chance.choice(list(_SOURCES))
    epochs = chance.choice([1, 3, 12, None] if is_ordered else [1, 2, 3])
    shuffle = chance.choice(["shuffle=False", "shuffle=True, seed=3", *["shuffle=True"] * (not is_ordered)])
    lines = [_SOURCES[source].format(name=name, order=f"{epochs}, {shuffle}"), "n = tf.cast(n, tf.int64)"]
    columns = ["n", "more", *chance.sample(_COLUMNS, chance.randint(0, 2))]
    calls, size = list(_OPEN_CALLS), chance.randint(2, 5)
    if is_ordered:
        calls += _OTHER_CALLS
        columns += ["tf.random_uniform([2], seed=9)"] * (chance.random() < 0.3)
    if chance.random() < 0.3:
        lines.append(f"size = knobs['size'] = tf.placeholder_with_default({size}, [])")
        calls += ["resized"] * 3
    else:
        lines.append(f"size = {size}")
    # A shuffle may hold an old example for any length of time.
    can_turn_over = is_ordered and batching != "tight shuffle"
    if can_turn_over and chance.random() < 0.3:
        lines.append("knobs['gain'] = tf.Variable(np.int64(2))")
        columns.append("n * knobs['gain']")
        calls += ["change_gain"] * 2
    if can_turn_over and source == "lines":
        calls += ["change_files"] * 3
    last = f"allow_smaller_final_batch={not is_ordered or chance.random() < 0.5}"
    lines.append(f"columns = [{', '.join(columns)}]")
    lines.append("return " + (_ORDERED_BATCHING | _UNORDERED_BATCHING)[batching].format(last=last))
    return Case(name, "\n".join(lines), chance.choices(calls, k=chance.randint(3, 9)) + ["whole"] * 19, is_ordered)


def calling_script(prelude, cases):
    parts = [prelude, textwrap.dedent(PREAMBLE), "CASES = []"]
    for case in cases:
        parts.append(f"def build(knobs):\n{textwrap.indent(case.body, '    ')}")
        parts.append(f"CASES.append(({case.name!r}, build, {case.calls!r}))")
    return "\n".join([*parts, CALLER])
