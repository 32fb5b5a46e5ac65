"""A short text that tells markets apart by their numbers, and does not give them away."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

_BITS = 32  # of each number, about ten digits: platforms and parsers can differ in the last few


def table_fingerprint(fields: Mapping[str, Any]) -> str:
    """Return the fingerprint of a market's plain dict: of every number in it, and of no name."""
    digest = hashlib.sha256(fields.get("utility", "").encode())
    for key, value in sorted(fields.items()):
        array = np.asarray(value)
        if array.dtype.kind != "U":
            mantissa, exponent = np.frexp(array.astype(float))
            rounded = np.ldexp(np.round(mantissa * 2**_BITS), exponent - _BITS)
            rounded = np.where(rounded == 0, 0.0, rounded)  # −0 has other bytes
            digest.update(f"{key} {array.shape}".encode() + rounded.astype("<f8").tobytes())
    return f"<table {digest.hexdigest()[:32]}>"
