"""What `tf.contrib.rnn` had and no library still has."""
