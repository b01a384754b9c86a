"""What `tf.contrib.training` had and no library still has."""
