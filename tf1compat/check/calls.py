"""Whether a library's function would refuse the arguments of a call."""

from __future__ import annotations

import ast
import inspect
from types import FunctionType

#: The files whose wrappers pass every argument on as it is.
_PASSING_ON = ("traceback_utils.py", "dispatch.py", "arg_scope.py", "weak_tensor_ops.py")


def refusal(function: object, call: ast.Call) -> str | None:
    """Why a function would reject a call, such as "takes no argument keep_prob". None if no fault is certain."""
    is_class = isinstance(function, type)
    if isinstance(function, type):
        if type(function).__call__ is not type.__call__ or function.__new__ is not object.__new__:
            return None
        function = function.__init__  # type: ignore[misc]
    while isinstance(function, FunctionType) and _passes_arguments_on(function):
        function = function.__wrapped__  # type: ignore[attr-defined]
    if not isinstance(function, FunctionType):
        return None
    # By the code itself, since a wrapper that takes more than its function does often shows that function's signature.
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    unknown = [keyword.arg for keyword in call.keywords if keyword.arg and keyword.arg not in names]
    if unknown and not code.co_flags & inspect.CO_VARKEYWORDS:
        return f"takes no argument {unknown[0]}"
    given = sum(not isinstance(argument, ast.Starred) for argument in call.args)
    most = code.co_argcount - int(is_class)
    if given > most and not code.co_flags & inspect.CO_VARARGS:
        return f"takes at most {most} arguments by position, and is given {given}"
    return None


def _passes_arguments_on(function: FunctionType) -> bool:
    file = function.__code__.co_filename
    return hasattr(function, "__wrapped__") and file.endswith((*_PASSING_ON, "util/deprecation.py"))
