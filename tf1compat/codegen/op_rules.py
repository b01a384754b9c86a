"""How each op is written in TensorFlow 2, for one record and, where the rule knows how, for a batch."""

from __future__ import annotations

from collections.abc import Callable

import tensorflow as tf

from tf1compat.codegen import literals
from tf1compat.codegen.literals import call
from tf1compat.codegen.site import Site
from tf1compat.graph import ops

#: Returns None to leave the op to `tf.raw_ops`.
Rule = Callable[[Site], "str | None"]
RULES: dict[str, Rule] = {}
ON_BATCHES: set[str] = set()
#: Ops whose function returns a list, even of one.
LISTS = {"Unpack", "Split", "SplitV", "ShapeN", "DynamicPartition"}


def _rule(types: str, *, batches: bool = True) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(types.split(), rule))
        ON_BATCHES.update(types.split() if batches else ())
        return rule

    return register


def _pairs(table: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in table.split())


_OPERATORS = _pairs(
    "Add:+ AddV2:+ Sub:- Mul:* RealDiv:/ FloorDiv:// FloorMod:% Pow:** Less:< LessEqual:<= Greater:> GreaterEqual:>= "
    "LogicalAnd:& LogicalOr:|"
)
_BINARY = _pairs(
    "Equal:equal NotEqual:not_equal Maximum:maximum Minimum:minimum SquaredDifference:math.squared_difference "
    "DivNoNan:math.divide_no_nan TruncateDiv:truncatediv BitwiseAnd:bitwise.bitwise_and BitwiseOr:bitwise.bitwise_or "
    "BitwiseXor:bitwise.bitwise_xor LeftShift:bitwise.left_shift RightShift:bitwise.right_shift"
)
_UNARY = _pairs(
    "Abs:abs Floor:floor Ceil:math.ceil Round:round Rint:math.rint Sign:sign Square:square Sqrt:sqrt Exp:exp "
    "Rsqrt:math.rsqrt Log:math.log Log1p:math.log1p Sigmoid:sigmoid Tanh:tanh Relu:nn.relu Relu6:nn.relu6 "
    "LogicalNot:logical_not IsNan:math.is_nan IsInf:math.is_inf IsFinite:math.is_finite ZerosLike:zeros_like "
    "OnesLike:ones_like DecodeBase64:io.decode_base64 ReadFile:io.read_file Rank:rank Where:where"
)
_REDUCTIONS = _pairs("Sum:sum Mean:mean Prod:prod Max:max Min:min All:all Any:any")


@_rule(" ".join(_OPERATORS))
def _operator(site: Site) -> str:
    constant = [site.value(index) is not None for index in (0, 1)]
    left = site.loose(0) if constant[0] and not constant[1] and site.value(0).ndim == 0 else site.tensor(0)  # type: ignore[union-attr]
    return f"({site.aligned(0, left)}) {_OPERATORS[site.op.type]} ({site.aligned(1, site.loose(1))})"


@_rule("Div")
def _divide(site: Site) -> str | None:
    floating = site.op.inputs[0].dtype.is_floating
    operands = site.aligned(0, site.tensor(0)), site.aligned(1, site.loose(1))
    return "({}) / ({})".format(*operands) if floating else call("tf.truncatediv", *operands)


@_rule(" ".join(_BINARY))
def _binary(site: Site) -> str:
    return call(f"tf.{_BINARY[site.op.type]}", site.aligned(0, site[0]), site.aligned(1, site.loose(1)))


@_rule(" ".join(_UNARY))
def _unary(site: Site) -> str:
    return call(f"tf.{_UNARY[site.op.type]}", site[0])


@_rule(" ".join(_REDUCTIONS))
def _reduce(site: Site) -> str:
    axes, rank = site.value(1), site.op.inputs[0].shape.rank
    every_axis = axes is not None and rank is not None and axes.tolist() == list(range(rank)) and not site.batched
    axis = None if every_axis else site.axis(1)
    return call(f"tf.reduce_{_REDUCTIONS[site.op.type]}", site[0], axis=axis, keepdims=site.flag("keep_dims"))


@_rule("Select SelectV2")
def _where(site: Site) -> str | None:
    # The old `where` matches a vector of conditions with the rows, and the new one with the columns.
    if site.op.type == "Select" and site.op.inputs[0].shape.rank not in {0, site.op.inputs[1].shape.rank} - {None}:
        return None
    return call("tf.where", *(site.aligned(index, site[index]) for index in range(3)))


@_rule("Reshape")
def _reshape(site: Site) -> str:
    return call("tf.reshape", site[0], site.led_by(site.decoder.count(), 1) if site.batched else site.loose(1))


@_rule("Squeeze")
def _squeeze(site: Site) -> str:
    axes = site.attr("squeeze_dims")
    if site.batched and not axes:
        axes = [axis for axis, size in enumerate(site.op.inputs[0].shape.as_list()) if size == 1]
        if not axes:
            return site[0]
    shifted = [site.shifted(axis) for axis in axes]
    return call("tf.squeeze", site[0], axis=shifted[0] if len(shifted) == 1 else shifted or None)


@_rule("Transpose")
def _transpose(site: Site) -> str:
    order = repr([0, *site.shifted(site.known(1)).tolist()]) if site.batched else site.loose(1)
    return call("tf.transpose", site[0], order)


@_rule("Slice")
def _slice(site: Site) -> str:
    return call("tf.slice", site[0], site.led_by(0, 1), site.led_by(-1, 2))


@_rule("StridedSlice")
def _subscript(site: Site) -> str | None:
    begins, ends, steps = (site.decoder.entries(tensor) for tensor in site.op.inputs[1:])
    if begins is None or ends is None or steps is None:
        return None
    parts = [":"] if site.batched else []
    for position, (begin, end, step) in enumerate(zip(begins, ends, steps, strict=True)):
        masks = {
            m for m in ("begin", "end", "ellipsis", "new_axis", "shrink_axis") if site.attr(f"{m}_mask") >> position & 1
        }
        if "ellipsis" in masks:
            parts.append("...")
        elif "new_axis" in masks:
            parts.append("tf.newaxis")
        elif "shrink_axis" in masks:
            parts.append(begin)
        else:
            begin, end = "" if "begin" in masks else begin, "" if "end" in masks else end
            parts.append(f"{begin}:{end}" if step == "1" else f"{begin}:{end}:{step}")
    return f"{site.tensor(0)}[{', '.join(parts) or '...'}]"


@_rule("Pad PadV2 MirrorPad")
def _pad(site: Site) -> str:
    mode = literals.text(site.attr("mode")) if site.op.type == "MirrorPad" else None
    filler = site.loose(2) if site.op.type == "PadV2" else None
    return call("tf.pad", site[0], site.led_by([0, 0], 1), mode=mode, constant_values=filler)


@_rule("Pack")
def _stack(site: Site) -> str:
    return call("tf.stack", site.items(range(len(site.op.inputs))), axis=site.shifted(site.attr("axis")) or None)


@_rule("GatherV2")
def _gather(site: Site) -> str:
    axis = site.axis(2) if site.decoder.is_batched(site.op.inputs[0]) else site.loose(2)
    return call("tf.gather", site[0], site[1], axis=None if axis == "0" else axis, batch_dims=site.flag("batch_dims"))


@_rule("OneHot")
def _one_hot(site: Site) -> str:
    dtype = site.op.outputs[0].dtype
    usual = dtype != tf.string and (site.value(2), site.value(3)) == (1, 0)
    values = {} if usual else {"on_value": site[2], "off_value": site[3]}
    axis = None if site.attr("axis") == -1 else site.shifted(site.attr("axis"))
    return call("tf.one_hot", site[0], site.loose(1), **values, axis=axis, dtype=site.dtype("T", tf.float32))


@_rule("ArgMax ArgMin")
def _position(site: Site) -> str:
    return call(
        f"tf.{site.op.type.lower()}", site[0], axis=site.axis(1), output_type=site.dtype("output_type", tf.int64)
    )


@_rule("EnsureShape")
def _ensure_shape(site: Site) -> str:
    return site.decoder.with_shape(site[0], site.op.outputs[0], site.op.outputs[0].shape, site.batched)


@_rule("LookupTableFind LookupTableFindV2")
def _look_up(site: Site) -> str:
    default = site.value(2)
    if default is None or default.ndim:
        raise ops.declined(site.op, "this lookup's default is not one constant", "Port this pipeline by hand.")
    return f"{site.decoder.table(site.op.inputs[0], default)}.lookup({site.tensor(1)})"


def _all(site: Site, but_last: int = 0) -> str:
    return site.items(range(len(site.op.inputs) - but_last))


_ONE_LINERS: dict[str, Rule] = {
    "Cast": lambda s: call("tf.cast", s[0], literals.dtype(s.attr("DstT"))),
    "Neg": lambda s: f"-({s.tensor(0)})",
    "Bitcast": lambda s: call("tf.bitcast", s[0], literals.dtype(s.attr("type"))),
    "ExpandDims": lambda s: call("tf.expand_dims", s[0], s.axis(1)),
    "ReverseV2": lambda s: call("tf.reverse", s[0], s.axis(1)),
    "Tile": lambda s: call("tf.tile", s[0], s.led_by(1, 1)),
    "Unpack": lambda s: call("tf.unstack", s[0], num=s.attr("num"), axis=s.shifted(s.attr("axis")) or None),
    "ConcatV2": lambda s: call("tf.concat", _all(s, 1), axis=s.axis(-1)),
    "Split": lambda s: call("tf.split", s[1], str(s.attr("num_split")), axis=s.axis(0)),
    "SplitV": lambda s: call("tf.split", s[0], s.loose(1), axis=s.axis(2), num=s.attr("num_split")),
    "AddN": lambda s: call("tf.add_n", _all(s)),
    "Cumsum": lambda s: call("tf.cumsum", s[0], s.axis(1), exclusive=s.flag("exclusive"), reverse=s.flag("reverse")),
    "StringJoin": lambda s: call("tf.strings.join", _all(s), separator=literals.text(s.attr("separator"))),
    "StringToNumber": lambda s: call("tf.strings.to_number", s[0], out_type=s.dtype("out_type", tf.float32)),
    "CheckNumerics": lambda s: call("tf.debugging.check_numerics", s[0], literals.text(s.attr("message"))),
}
_ON_RECORDS_ONLY: dict[str, Rule] = {
    "Shape": lambda s: call("tf.shape", s[0], out_type=s.dtype("out_type", tf.int32)),
    "Size": lambda s: call("tf.size", s[0], out_type=s.dtype("out_type", tf.int32)),
    "Fill": lambda s: call("tf.fill", s.loose(0), s[1]),
    "Range": lambda s: call("tf.range", s[0], s[1], delta=None if s[2] == "1" else s[2]),
    "Gather": lambda s: call("tf.gather", s[0], s[1]),
    "ResourceGather": lambda s: call("tf.gather", s[0], s[1], batch_dims=s.flag("batch_dims")),
    "GatherNd": lambda s: call("tf.gather_nd", s[0], s[1]),
    "BroadcastTo": lambda s: call("tf.broadcast_to", s[0], s.loose(1)),
    "MatMul": lambda s: call(
        "tf.matmul", s[0], s[1], **{flag: s.flag(flag) for flag in ("transpose_a", "transpose_b")}
    ),
    "Unique": lambda s: call("tf.unique", s[0], out_idx=s.dtype("out_idx", tf.int32)),
    "DynamicPartition": lambda s: call("tf.dynamic_partition", s[0], s[1], str(s.attr("num_partitions"))),
    "StringToHashBucket": lambda s: call("tf.strings.to_hash_bucket", s[0], str(s.attr("num_buckets"))),
    "Assert": lambda s: call("tf.debugging.Assert", s[0], s.items(range(1, len(s.op.inputs)))),
    "Print": lambda s: call("tf.print", literals.text(s.attr("message")), *(s[i] for i in range(1, len(s.op.inputs)))),
    "LookupTableSizeV2": lambda s: f"{s.decoder.table(s.op.inputs[0], None)}.size()",
}
RULES |= _ONE_LINERS | _ON_RECORDS_ONLY
ON_BATCHES |= set(_ONE_LINERS)
