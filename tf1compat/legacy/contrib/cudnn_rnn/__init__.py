"""`tf.contrib.cudnn_rnn` in ordinary ops, which run on any device and keep the layout of cuDNN's weights."""
