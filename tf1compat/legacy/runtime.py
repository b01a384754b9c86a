"""What adapted source calls, under the name `__tf1compat__`."""

import operator

from tf1compat.legacy import python2
from tf1compat.legacy.libraries.methods import with_method
from tf1compat.legacy.libraries.numpy_scalars import (
    as_scalar,
    assignable,
    comparable,
    format_operand,
    item,
    promoted,
    promoted_right,
)
from tf1compat.legacy.type_tests import type_of

__all__ = [
    "as_scalar",
    "assignable",
    "comparable",
    "format_operand",
    "item",
    "operator",
    "promoted",
    "promoted_right",
    "python2",
    "type_of",
    "with_method",
]
