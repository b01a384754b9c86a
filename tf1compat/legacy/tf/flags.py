"""`tf.app.flags` as both generations knew it: absl's registry, with the tolerance it had before TensorFlow 1.5."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any

from absl import app, flags

from tf1compat.legacy import ownership

_registry = flags.FLAGS
_TRUTH = ("true", "false", "t", "f", "1", "0")
_OLD_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}
flags.disclaim_key_flags()


def _parse(argv: Sequence[str], registry: flags.FlagValues = _registry) -> list[str]:
    """Parse the flags that are known and return the rest. `--flag False` means false, as it did under argparse."""
    words: list[str] = []
    for word in argv:
        name = words[-1].lstrip("-") if len(words) > 1 and words[-1].startswith("-") else ""
        if word.lower() in _TRUTH and name in registry and registry[name].boolean:
            words[-1] += f"={word}"
        else:
            words.append(word)
    return registry(words, known_only=True)


def _is_the_scripts(name: str) -> bool:
    """Whether a flag is the script's own, and not one that absl or TensorFlow defines for itself."""
    module = sys.modules.get(_registry.find_module_defining_flag(name) or "")
    return module is None or module.__name__ == __name__ or ownership.is_old_namespace(vars(module))


def _tolerant(define: Callable[..., Any]) -> Callable[..., Any]:
    def tolerant_define(*args: Any, **options: Any) -> Any:
        options = {_OLD_KEYWORDS.get(keyword, keyword): value for keyword, value in options.items()}
        options.update(zip(("name", "default", "help"), args, strict=False))
        name, default, description = options.pop("name"), options.pop("default"), options.pop("help")
        if name in _registry and not _is_the_scripts(name):
            delattr(_registry, name)
        options.setdefault("module_name", sys._getframe(1).f_globals.get("__name__"))
        if options["module_name"] == "__main__":
            options["module_name"] = sys.argv[0]
        try:
            holder = define(name, default, description, *args[3:], **options)
        except flags.IllegalFlagValueError:
            if len(args) > 3 or options.keys() & {"lower_bound", "upper_bound", "flag_values"}:
                raise
            # Defaults were not checked against the flag's type.
            holder = define(name, None, description, **options)
            _registry[name].default = _registry[name].value = default
        if _registry.is_parsed() and name in _registry:
            _parse_late(_registry[name])
        return holder

    return tolerant_define


def _parse_late(flag: flags.Flag) -> None:
    """Give a flag that is defined after the command line was read its value from there."""
    alone = flags.FlagValues()
    alone[flag.name] = flag
    _parse(sys.argv, alone)


DEFINE_string = _tolerant(flags.DEFINE_string)
DEFINE_integer = _tolerant(flags.DEFINE_integer)
DEFINE_float = _tolerant(flags.DEFINE_float)
DEFINE_boolean = _tolerant(flags.DEFINE_boolean)


class _Values(dict[str, Any]):
    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        setattr(FLAGS, name, value)


def _reads_flag_objects(code: CodeType) -> bool:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType) and "<" in constant.co_name)
    return bool({"value", "_value", "default"} & set(code.co_names)) or any(map(_reads_flag_objects, nested))


def _table(reader: CodeType) -> dict[str, Any]:
    """`FLAGS.__flags` held values up to 1.4 and Flag objects after. Code for the latter goes on to read `.value`."""
    _ensure_parsed()
    if _reads_flag_objects(reader):
        return _registry._flags()
    return _Values({name: _registry[name].value for name in _registry if _is_the_scripts(name)})


def _ensure_parsed() -> None:
    if not _registry.is_parsed():
        _parse(sys.argv)


class _Flags:
    """Reads the command line on first use, and accepts new flags by assignment."""

    __slots__ = ()

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        table = _table(sys._getframe(1).f_code)
        return {"__flags": table, "__parsed": True, "__wrapped": _registry}

    def __getattr__(self, name: str) -> Any:
        if name == "__flags":
            return _table(sys._getframe(1).f_code)
        if name == "__parsed":
            return _registry.is_parsed()
        if name == "flag_values_dict" or not (name.startswith("__") or hasattr(flags.FlagValues, name)):
            _ensure_parsed()
        dashed = name.replace("_", "-")
        return getattr(_registry, dashed if name not in _registry and dashed in _registry else name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _registry:
            flags.DEFINE_string(name, None, "Set by assignment.", module_name=__name__)
        setattr(_registry, name, value)

    def _parse_flags(self, args: Sequence[str] | None = None) -> list[str]:
        return _parse(sys.argv if args is None else [sys.argv[0], *args])[1:]

    def __call__(self, argv: Sequence[str], known_only: bool = False) -> list[str]:
        return _registry(argv, known_only)

    def __delattr__(self, name: str) -> None:
        delattr(_registry, name)

    def __getitem__(self, name: str) -> flags.Flag:
        return _registry[name]

    def __setitem__(self, name: str, flag: flags.Flag) -> None:
        _registry[name] = flag

    def __contains__(self, name: str) -> bool:
        return name in _registry

    def __iter__(self) -> Iterator[str]:
        return iter(_registry)

    def __len__(self) -> int:
        return len(_registry)

    def __dir__(self) -> list[str]:
        return dir(_registry)

    def __str__(self) -> str:
        return str(_registry)

    def __reduce__(self) -> str:
        return "FLAGS"


FLAGS = _Flags()


def run(main: Callable[..., Any] | None = None, argv: list[str] | None = None) -> None:
    def parse(words: list[str]) -> list[str]:
        try:
            return _parse(words)
        except flags.Error as error:
            sys.exit(f"FATAL Flags parsing error: {error}")

    app.run(main or sys.modules["__main__"].main, argv, flags_parser=parse)
