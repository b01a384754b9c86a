"""Keras 1's merging and counts of samples, which Keras 2.2 no longer had, and towers."""


def test_keras_1_merges_and_counts_samples(cli, script):
    name = script("""
        import numpy as np
        from keras.layers import Activation, Dense, Input, Merge, merge
        from keras.models import Model, Sequential
        from keras.utils import multi_gpu_model

        a, b = Input((2,)), Input((2,))
        modes = ["sum", "mul", "concat", "dot", lambda pair: pair[0] - pair[1]]
        pair = [np.array([[1.0, 2.0]]), np.array([[3.0, 5.0]])]
        print([out[0].tolist() for out in Model([a, b], [merge([a, b], mode=mode) for mode in modes]).predict(pair)])

        model = Sequential()
        model.add(Merge([Sequential([Dense(1, init="one", input_dim=2)]) for _ in pair], mode="concat"))
        model.add(Dense(1, init="one"))
        print(model.predict(pair).tolist(), len(model.trainable_weights))

        def batches():
            while True:
                yield [np.ones((4, 2))] * 2, np.ones(4)

        model.compile("sgd", "mse")
        history = model.fit_generator(batches(), samples_per_epoch=12, nb_epoch=2, verbose=0)
        print(history.params["steps"], len(history.history["loss"]))
        rows = [np.arange(10.0).reshape(5, 2)] * 2
        print(np.allclose(multi_gpu_model(model, gpus=2).predict(rows), model.predict(rows)))
    """)
    done = cli("run", name, env={"CUDA_VISIBLE_DEVICES": "-1"})
    assert done.stdout.splitlines() == [
        "[[4.0, 7.0], [3.0, 10.0], [1.0, 2.0, 3.0, 5.0], [13.0], [-2.0, -3.0]]",
        "[[11.0]] 6",
        "3 2",
        "True",
    ], done.stderr
    assert "train.py:24: this is pinned to /gpu:0" in done.stderr
