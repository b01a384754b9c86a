"""What `tf.contrib.legacy_seq2seq` had and no library still has."""
