"""Whether a pipeline gives no example at all. If it is endless, both its queues and tf.data would look for ever."""

from __future__ import annotations

import dataclasses

from tf1compat.engines import files
from tf1compat.engines.datasets import count_elements
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Filter, Queue, Read, Stage, Unbatch
from tf1compat.pipeline.variants import variant


def gives_nothing(description: Description) -> bool:
    """Whether one pass has no record, or `keep_input` keeps none. With random draws, another pass may differ."""
    reads = description.stages(Read)
    keeps_all = not any(isinstance(stage, Filter | Unbatch) for stage in description.root.walk())
    if keeps_all and all(read.files for read in reads):
        # This raises if a reader's files hold no record.
        files.check_all(description.root)
        return False
    once = variant(description, epochs=1, in_order=True, keep_remainder=True)
    stages: list[Stage] = [stage for stage in once.root.walk() if isinstance(stage, Filter | Unbatch)]
    stages = stages or [dataclasses.replace(read, up_to=None) for read in once.stages(Read)]
    is_empty = (not count_elements(stage, once.state, 1) for stage in stages)
    # Of several sources that are merged, one is enough.
    merges = any(len(queue.sources) > 1 for queue in once.stages(Queue))
    return bool(stages) and (all(is_empty) if merges else any(is_empty))
