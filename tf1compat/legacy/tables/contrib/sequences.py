"""contrib's RNNs, decoders and CRFs."""

from tf1compat.legacy.tables.rows import aliases, moved, ours

_RNN = "tensorflow.contrib.rnn"
_CUDNN = "tensorflow.contrib.cudnn_rnn"
_SEQ2SEQ = "tensorflow.contrib.seq2seq"
_UNROLLED = "tensorflow.contrib.legacy_seq2seq"
_CRF = "tensorflow.contrib.crf"

MODULES = {
    _RNN: ("tensorflow.nn.rnn_cell",),
    f"{_RNN}.core_rnn_cell": (_RNN,),
    **aliases(
        f"{_RNN}.python.ops",
        "core_rnn core_rnn_cell core_rnn_cell_impl fused_rnn_cell gru_ops lstm_ops rnn rnn_cell",
        _RNN,
    ),
    **aliases(f"{_CUDNN}.python", "layers.cudnn_rnn ops.cudnn_rnn_ops", _CUDNN),
    **aliases(
        f"{_SEQ2SEQ}.python.ops",
        "attention_wrapper basic_decoder beam_search_decoder beam_search_ops decoder helper loss",
        _SEQ2SEQ,
    ),
    f"{_UNROLLED}.python.ops.seq2seq": (_UNROLLED,),
    f"{_CRF}.python.ops.crf": (_CRF,),
}

NAMES = {
    **moved(_RNN, "tensorflow.nn", "static_rnn static_bidirectional_rnn static_state_saving_rnn"),
    **moved(_RNN, "tf_keras.src.layers.rnn.legacy_cells:", "LayerRNNCell"),
    **moved(
        _RNN,
        "tensorflow.python.ops.rnn:",
        "transpose_batch_time=_transpose_batch_time best_effort_input_batch_size=_best_effort_input_batch_size",
    ),
    **ours(_RNN, "contrib.rnn.wrappers", "AttentionCellWrapper CompiledWrapper HighwayWrapper _Linear=Linear"),
    **ours(_RNN, "contrib.rnn.stacks", "stack_bidirectional_rnn stack_bidirectional_dynamic_rnn"),
    **ours(
        _RNN,
        "contrib.rnn.cells",
        "GRUBlockCell GRUBlockCellV2 IndRNNCell IndyGRUCell IntersectionRNNCell SRUCell UGRNNCell",
    ),
    **ours(
        _RNN,
        "contrib.rnn.lstm_cells",
        """LSTMBlockCell LayerNormBasicLSTMCell CoupledInputForgetGateLSTMCell GLSTMCell IndyLSTMCell NASCell
        PhasedLSTMCell ConvLSTMCell Conv1DLSTMCell Conv2DLSTMCell Conv3DLSTMCell""",
    ),
    **ours(
        _RNN,
        "contrib.rnn.fused",
        "FusedRNNCell FusedRNNCellAdaptor TimeReversedFusedRNN LSTMBlockWrapper LSTMBlockFusedCell",
    ),
    **ours(_CUDNN, "contrib.cudnn_rnn.cells", "CudnnCompatibleLSTMCell CudnnCompatibleGRUCell"),
    **ours(
        _CUDNN,
        "contrib.cudnn_rnn.layers",
        """CudnnLSTM CudnnGRU CudnnRNNTanh CudnnRNNRelu CudnnLSTMSaveable CudnnGRUSaveable CudnnRNNTanhSaveable
        CudnnRNNReluSaveable RNNParamsSaveable
        CUDNN_RNN_UNIDIRECTION=UNIDIRECTION CUDNN_RNN_BIDIRECTION=BIDIRECTION CUDNN_INPUT_LINEAR_MODE=LINEAR_INPUT""",
    ),
    **ours(_SEQ2SEQ, "contrib.seq2seq.losses", "sequence_loss"),
    **ours(
        _SEQ2SEQ,
        "contrib.seq2seq.attention",
        """AttentionMechanism BahdanauAttention LuongAttention BahdanauMonotonicAttention LuongMonotonicAttention
        hardmax _BaseAttentionMechanism=BaseAttentionMechanism _bahdanau_score=bahdanau_score
        _luong_score=luong_score""",
    ),
    **ours(_SEQ2SEQ, "contrib.seq2seq.monotonic", "monotonic_attention safe_cumprod"),
    **ours(
        _SEQ2SEQ,
        "contrib.seq2seq.attention_wrapper",
        "AttentionWrapper AttentionWrapperState _compute_attention=compute_attention",
    ),
    **ours(
        _SEQ2SEQ,
        "contrib.seq2seq.decoding",
        "Decoder BasicDecoder BasicDecoderOutput dynamic_decode _transpose_batch_time=swap_leading_axes",
    ),
    **ours(
        _SEQ2SEQ,
        "contrib.seq2seq.helpers",
        """Helper TrainingHelper GreedyEmbeddingHelper SampleEmbeddingHelper ScheduledEmbeddingTrainingHelper
        ScheduledOutputTrainingHelper CustomHelper InferenceHelper""",
    ),
    **ours(
        _SEQ2SEQ,
        "contrib.seq2seq.beam_search",
        """BeamSearchDecoder BeamSearchDecoderOutput BeamSearchDecoderState FinalBeamSearchDecoderOutput gather_tree
        tile_batch""",
    ),
    **ours(
        _UNROLLED,
        "contrib.legacy_seq2seq.decoders",
        "rnn_decoder basic_rnn_seq2seq tied_rnn_seq2seq model_with_buckets",
    ),
    **ours(
        _UNROLLED,
        "contrib.legacy_seq2seq.embedding",
        """attention_decoder embedding_attention_decoder embedding_attention_seq2seq embedding_rnn_decoder
        embedding_rnn_seq2seq embedding_tied_rnn_seq2seq one2many_rnn_seq2seq""",
    ),
    **ours(_UNROLLED, "contrib.seq2seq.losses", "sequence_loss=sequence_loss_of_steps sequence_loss_by_example"),
    **ours("tensorflow.nn.seq2seq", "contrib.legacy_seq2seq.embedding", "one2many_rnn_seq2seq=one2many_with_one_cell"),
    **moved("tensorflow.nn.seq2seq", "tensorflow.nn.rnn_cell", "linear"),
    **ours(
        _CRF,
        "contrib.crf",
        """crf_log_likelihood crf_log_norm crf_sequence_score crf_unary_score crf_binary_score crf_decode
        viterbi_decode crf_multitag_sequence_score CrfForwardRnnCell CrfDecodeForwardRnnCell
        CrfDecodeBackwardRnnCell""",
    ),
}
