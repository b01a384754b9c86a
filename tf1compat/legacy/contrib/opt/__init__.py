"""What `tf.contrib.opt` had and no library still has."""
