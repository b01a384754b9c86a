"""What `tf.contrib.seq2seq` had and no library still has."""
