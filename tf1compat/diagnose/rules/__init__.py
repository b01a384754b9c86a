"""The rules, one small function each, in families by what they look at. Within a family, the first to fire wins.

A rule yields findings, and its docstring states the fault that it looks for. It may raise one of our own errors where
it cannot see what it needs.
"""

from tf1compat.diagnose.rules import (
    building,
    consumers,
    eager,
    endings,
    examples,
    formats,
    loops,
    misread,
    pairs,
    paths,
    pictures,
    raw,
    shapes,
    shards,
    shuffling,
    slices,
    startup,
    storage,
    text,
    unseen,
)

#: On a Failure, before any data is read.
STARTUP = (
    startup.restarted,
    startup.uninitialised_variable,
    startup.uninitialised_table,
    startup.placeholder_ahead,
    startup.timed_out,
    startup.empty_list_cast,
)
#: On the Input of a reader that raised.
UNREADABLE = (
    paths.missing_files,
    formats.unclosed_writer,
    formats.wrong_compression,
    formats.not_records,
    formats.damaged_records,
    formats.broken_stream,
)
#: On the Input of a reader that gave less than it should, and raised nothing.
ENDS_EARLY = (formats.unclosed_writer, formats.shorter_than_header, formats.damaged_records, formats.empty_files)
#: On an Ending that no file explains.
ENDINGS = (endings.restarted_runners, endings.restored_counter, endings.drained_by_a_branch)
#: On a Culprit.
DECODING = (
    paths.missing_at_read_file,
    slices.list_ran_out,
    examples.against_spec,
    text.not_plain_text,
    text.header_row,
    text.against_defaults,
    text.not_a_number,
    pictures.undecodable,
    pictures.unexpected_picture,
    raw.unequal_in_batch,
    raw.not_whole_values,
    raw.wrong_size,
    shapes.wrong_shape,
)
#: On an exception that is not TensorFlow's runtime's.
BUILDING = (building.empty_list, building.open_shape, building.picture_of_no_rank, eager.wrong_mode)

#: `doctor`, on each Input that is readable.
SILENT_IN_FILES = (
    formats.shorter_than_header,
    formats.empty_files,
    shards.missing_shards,
    shards.short_shard,
    shards.listed_twice,
    misread.wrong_reader,
    misread.array_header,
    misread.bytes_left_over,
    misread.first_line,
    misread.lone_carriage_return,
    misread.misspelled_optional_feature,
    storage.wasteful_features,
)
#: `doctor`, on each Use: what one kind of step draws on.
SILENT_IN_PIPELINE = (
    unseen.dropped_remainder,
    unseen.lists_of_unequal_length,
    unseen.reader_on_two_queues,
    unseen.constant_input,
    unseen.fed_ahead_of_queue,
    misread.implausible_dtype,
    pairs.taken_twice,
    pairs.sources_out_of_step,
    pairs.seed_shared_by_threads,
    pairs.augmented_apart,
    shuffling.sorted_data,
    loops.endless_evaluation,
)
#: `doctor`, on the History of a session's steps.
SILENT_IN_STEPS = (
    pairs.separate_fetches,
    consumers.extra_step,
    consumers.step_ahead_of_batch,
    consumers.two_queues_on_one_source,
    consumers.dequeued_for_a_branch,
)
