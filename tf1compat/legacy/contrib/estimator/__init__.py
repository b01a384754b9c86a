"""What `tf.contrib.estimator` and `TPUEstimator` had and `tf.estimator` lacks."""
