"""The random numbers of contribution bounding, all from one secret of the operating system's.

A task that is run twice so makes the same choices. The generator is the pseudorandom function
SipHash-2-4 (Aumasson and Bernstein, 2012) applied to a counter, ten times quicker than SHAKE.
"""

import hashlib
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from geodp.compiled import Kernel, jitable

Words = NDArray[np.uint64]
_State = tuple[Any, Any, Any, Any]


def derived_words(secret: bytes, purpose: str, count: int) -> Words:
    """A few random words, independent of those for any other purpose."""
    digest = hashlib.shake_256(secret + purpose.encode()).digest(8 * count)
    return np.frombuffer(digest, "<u8").copy()


def hash_salt(secret: bytes) -> int:
    """What places ids in buckets and hash tables, so that no choice of ids can crowd one."""
    return int(derived_words(secret, "salt", 1)[0]) >> 1


def random_words(secret: bytes, purpose: str, count: int) -> Words:
    """Like ``derived_words``, for millions."""
    words = np.empty(count, np.uint64)
    _hash_counters(*derived_words(secret, purpose, 2), words)
    return words


@Kernel
def _hash_counters(key_low: Any, key_high: Any, words: Words) -> None:
    """Each word is the hash of its index, written in seven bytes."""
    for index in range(len(words)):
        block = uint64(index) | uint64(7 << 56)
        a, b = key_low ^ uint64(0x736F6D6570736575), key_high ^ uint64(0x646F72616E646F6D)
        c, d = key_low ^ uint64(0x6C7967656E657261), key_high ^ uint64(0x7465646279746573)
        a, b, c, d = _two_rounds((a, b, c, d ^ block))
        a, b, c, d = _two_rounds(_two_rounds((a ^ block, b, c ^ uint64(0xFF), d)))
        words[index] = a ^ b ^ c ^ d


@jitable
def _two_rounds(state: _State) -> _State:
    a, b, c, d = state
    for _ in range(2):
        a, c = a + b, c + d
        b, d = _rotate(b, 13) ^ a, _rotate(d, 16) ^ c
        a, c = _rotate(a, 32) + d, c + b
        b, d = _rotate(b, 17) ^ c, _rotate(d, 21) ^ a
        c = _rotate(c, 32)
    return a, b, c, d


@jitable
def _rotate(word: Any, bits: int) -> Any:
    return word << uint64(bits) | word >> uint64(64 - bits)
