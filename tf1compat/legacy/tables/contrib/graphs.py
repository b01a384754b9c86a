"""contrib's tools for editing, measuring and describing a graph."""

from tf1compat.legacy.tables.rows import OURS, aliases, moved, ours

_C = "tensorflow.contrib"
_EDITOR = f"{_C}.graph_editor"
_ANALYZER = f"{_C}.tfprof.model_analyzer"

MODULES = {
    **aliases(_EDITOR, "edit reroute select subgraph transform util", _EDITOR),
    f"{_C}.compiler.jit": ("tensorflow.python.compiler.xla.jit:",),
    f"{_C}.tensorboard.plugins.projector": (f"{OURS}.contrib.projector:",),
}

NAMES = {
    **ours(
        _EDITOR,
        "contrib.graph_editor.selecting",
        """ControlOutputs filter_ops filter_ops_from_regex filter_ts filter_ts_from_regex get_backward_walk_ops
        get_consuming_ops get_forward_walk_ops get_generating_ops get_name_scope_ops get_tensors
        get_walks_intersection_ops get_walks_union_ops make_list_of_op make_list_of_t select_ops select_ts""",
    ),
    **ours(
        _EDITOR,
        "contrib.graph_editor.views",
        """SubGraphView add_control_inputs bypass connect detach_inputs make_placeholder_from_dtype_and_shape
        make_placeholder_from_tensor make_view make_view_from_scope ph=make_placeholder_from_dtype_and_shape
        remove_control_inputs reroute_inputs reroute_outputs reroute_ts sgv=make_view sgv_scope=make_view_from_scope
        swap_inputs swap_outputs swap_ts""",
    ),
    **ours(_EDITOR, "contrib.graph_editor.copying", "TransformerInfo copy copy_with_input_replacements graph_replace"),
    **ours(f"{_C}.copy_graph", "contrib.graph_editor.copying", "copy_op_to_graph copy_variable_to_graph get_copied_op"),
    **ours(_ANALYZER, "contrib.profiling", "print_model_analysis FLOAT_OPS_OPTIONS TRAINABLE_VARS_PARAMS_STAT_OPTIONS"),
    **moved(_ANALYZER, "tensorflow.profiler", "Profiler advise"),
    **moved(f"{_C}.tfprof.tfprof_logger", "tensorflow.profiler", "write_op_log"),
    **moved(f"{_C}.compiler.xla", "tensorflow.xla.experimental", "compile"),
    **moved(
        f"{_C}.summary",
        "tensorflow.python.ops.summary_ops_v2",
        """SummaryWriter all_summary_ops=all_v2_summary_ops always_record_summaries audio create_file_writer
        create_summary_file_writer eval_dir flush=legacy_raw_flush generic graph=graph_v1 histogram image import_event
        initialize never_record_summaries record_summaries_every_n_global_steps scalar
        should_record_summaries=_legacy_contrib_should_record_summaries summary_writer_initializer_op""",
    ),
    **ours(f"{_C}.memory_stats", "contrib.memory_stats", "BytesInUse BytesLimit MaxBytesInUse"),
    **moved(f"{_C}.util", "tensorflow", "constant_value=get_static_value make_ndarray make_tensor_proto"),
    **moved(f"{_C}.util", "tensorflow.python.framework.meta_graph", "ops_used_by_graph_def stripped_op_list_for_graph"),
    **moved(
        f"{_C}.deprecated",
        "tensorflow",
        "scalar_summary histogram_summary image_summary audio_summary merge_summary merge_all_summaries",
    ),
}
