"""What `tf.contrib.layers` had and no library still has."""
