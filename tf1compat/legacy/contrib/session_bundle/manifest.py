"""The messages that say which tensors a bundle takes and gives, and the names of its parts."""

from tf1compat.legacy.contrib.messages import message_classes

VERSION_FORMAT_SPECIFIER, ASSETS_DIRECTORY = "%08d", "assets"
EXPORT_BASE_NAME = VARIABLES_FILENAME = "export"
EXPORT_SUFFIX_NAME, META_GRAPH_DEF_FILENAME = "meta", "export.meta"
VARIABLES_FILENAME_PATTERN, VARIABLES_INDEX_FILENAME_V2 = "export-?????-of-?????", "export.index"
INIT_OP_KEY, SIGNATURES_KEY = "serving_init_op", "serving_signatures"
ASSETS_KEY, GRAPH_KEY = "serving_assets", "serving_graph"

_MESSAGES = {
    "TensorBinding": "tensor_name:string",
    "AssetFile": "tensor_binding:TensorBinding filename:string",
    "RegressionSignature": "input:TensorBinding output:TensorBinding",
    "ClassificationSignature": "input:TensorBinding classes:TensorBinding scores:TensorBinding",
    "GenericSignature": "map:{TensorBinding}",
    "Signature": """regression_signature:RegressionSignature| classification_signature:ClassificationSignature|
        generic_signature:GenericSignature|""",
    "Signatures": "default_signature:Signature named_signatures:{Signature}",
}
TensorBinding, AssetFile, RegressionSignature, ClassificationSignature, GenericSignature, Signature, Signatures = (
    message_classes("tensorflow.serving", _MESSAGES)
)
