"""`contrib.ffmpeg`'s audio functions. As before, they run the program ffmpeg, which must be on the PATH."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import TensorLike
from tf1compat.legacy.notices import tell_once


def _decode(contents: bytes, file_format: bytes, rate: int, channels: int, stream: bytes) -> np.ndarray:
    if file_format.lower() not in (b"mp3", b"mp4", b"ogg", b"wav"):
        raise ValueError(f"file_format must be mp3, mp4, ogg or wav, not {file_format!r}.")
    # An MP4 can't be read from a pipe.
    with tempfile.TemporaryDirectory() as folder:
        sound = Path(folder, "sound")
        sound.write_bytes(contents)
        source = ["-f", file_format.lower().decode(), "-i", str(sound)]
        source += ["-map", f"0:{stream.decode()}"] if stream else []
        target = ["-vn", "-ac", str(channels), "-ar", str(rate), "-f", "s16le", "-"]
        done = subprocess.run(["ffmpeg", "-nostdin", "-loglevel", "error", *source, *target], capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        tell_once("ffmpeg", f"decode_audio gives no samples for a file that ffmpeg can't read: {reason}")
        return np.zeros([0, 0], np.float32)
    return np.frombuffer(done.stdout, "<i2").reshape(-1, channels) / np.float32(32768)


def decode_audio(
    contents: TensorLike,
    file_format: TensorLike = None,
    samples_per_second: TensorLike = None,
    channel_count: TensorLike = None,
    stream: str | None = None,
) -> tf.Tensor:
    """Return [samples, channels], between -1 and 1. A file that can't be read gives an empty tensor."""
    if not shutil.which("ffmpeg"):
        raise FileNotFoundError("decode_audio runs the program ffmpeg, which is not on the PATH. Install it.")
    samples = tf.py_func(_decode, [contents, file_format, samples_per_second, channel_count, stream or ""], tf.float32)
    samples.set_shape([None, tf.get_static_value(tf.convert_to_tensor(channel_count))])
    return samples


def encode_audio(audio: TensorLike, file_format: str | None = None, samples_per_second: TensorLike = None) -> tf.Tensor:
    if file_format != "wav":
        raise ValueError(f"encode_audio writes only 'wav', not {file_format!r}.")
    # It scaled by 32,767 and cut the fraction off, where encode_wav scales by 32,768 and rounds.
    samples = tf.cast(tf.cast(tf.convert_to_tensor(audio, tf.float32) * 32767, tf.int32), tf.float32)
    return tf.audio.encode_wav(samples / 32768, samples_per_second)
