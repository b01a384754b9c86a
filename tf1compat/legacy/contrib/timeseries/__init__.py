"""What `tf.contrib.timeseries` had and tensorflow-estimator did not take over."""
