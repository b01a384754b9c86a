"""A folder for each class, through Pillow into TFRecords, then read back and saved as pictures."""

import os

import make_data
import tensorflow as tf
from PIL import Image

SIDE = 64
RECORDS = "pictures.tfrecords"
SHOWN = "pictures_read_back"


def write_records(pictures):
    writer = tf.python_io.TFRecordWriter(RECORDS)
    for path, label in pictures:
        # Without convert(), one grey or RGBA file would have another number of bytes, and break the reader.
        pixels = Image.open(path).convert("RGB").resize((SIDE, SIDE)).tobytes()
        feature = {
            "pixels": tf.train.Feature(bytes_list=tf.train.BytesList(value=[pixels])),
            "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
        }
        writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
    writer.close()


def read_one():
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer([RECORDS]))
    parsed = tf.parse_single_example(
        record, {"pixels": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}
    )
    image = tf.reshape(tf.decode_raw(parsed["pixels"], tf.uint8), [SIDE, SIDE, 3])
    return image, tf.cast(parsed["label"], tf.int32)


def main():
    pictures = make_data.write_pictures()
    write_records(pictures)
    image, label = read_one()
    tf.gfile.MakeDirs(SHOWN)
    with tf.Session() as sess:
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(coord=coord)
        for index in range(len(pictures)):
            # One run for both: each run reads a new record, so two would pair a picture with the next one's label.
            pixels, number = sess.run([image, label])
            Image.fromarray(pixels).save(os.path.join(SHOWN, f"{index:02d}_{make_data.CLASSES[number]}.png"))
        coord.request_stop()
        coord.join(threads)
    print(f"saved {len(pictures)} pictures in {SHOWN}")


if __name__ == "__main__":
    main()
