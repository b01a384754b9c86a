import keras
from common import compiled
from keras import layers


def port(state="given"):
    def start():
        return keras.initializers.RandomUniform(-0.5, 0.5)

    words, given = keras.Input(batch_shape=[4, 5]), [keras.Input([6]) for _ in "hc" if state == "given"]
    lstm = layers.LSTM(
        6, kernel_initializer=start(), recurrent_initializer=start(), stateful=state == "kept", return_sequences=True
    )
    outputs = lstm(layers.Embedding(12, 7, start())(words), initial_state=given or None)
    model = keras.Model([words, *given], layers.Dense(12, use_bias=False, kernel_initializer=start())(outputs))
    return compiled(model, keras.optimizers.SGD(1.0))
