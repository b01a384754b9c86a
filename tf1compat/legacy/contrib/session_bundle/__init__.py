"""`tf.contrib.session_bundle`: the export format that came before SavedModel."""
