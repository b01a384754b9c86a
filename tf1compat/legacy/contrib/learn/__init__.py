"""What `tf.contrib.learn` had and no library still has."""
