"""Checks a tf.data service's address before anything depends on it."""

from __future__ import annotations

import socket
import urllib.parse

from tf1compat._messages import BadInput

_CONNECT_SECONDS = 5


def check_reachable(address: str) -> str:
    """Return the address with its protocol. TensorFlow would retry a wrong one for an hour, in silence."""
    url = address if "://" in address else f"grpc://{address}"
    try:
        parts = urllib.parse.urlsplit(url)
        if not parts.hostname or not parts.port:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError:
        raise BadInput(f"{address!r} is not a service address", "Give the dispatcher's HOST:PORT.") from None
    except OSError as error:
        raise BadInput(
            f"no tf.data service answers at {address}: {error.strerror or error}", "Start its dispatcher first."
        ) from None
    return url
