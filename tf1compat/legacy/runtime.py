"""What adapted source calls, under the name `__tf1compat__`."""

import operator

from tf1compat.legacy import python2
from tf1compat.legacy.libraries.methods import with_method
from tf1compat.legacy.libraries.numpy_scalars import as_scalar, assignable, format_operand, promoted, promoted_right

__all__ = [
    "as_scalar",
    "assignable",
    "format_operand",
    "operator",
    "promoted",
    "promoted_right",
    "python2",
    "with_method",
]
