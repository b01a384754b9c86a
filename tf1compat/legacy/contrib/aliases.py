"""Names for the kinds of argument that TensorFlow gives no type to."""

from collections.abc import Callable
from typing import Any

#: A tensor, or anything that converts to one.
TensorLike = Any
#: Tensors nested in tuples, lists or dicts.
Nest = Any
#: A name, or a `tf.VariableScope`.
Scope = Any
Function = Callable[..., Any]
