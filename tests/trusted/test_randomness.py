import numpy as np

from geodp.trusted import randomness as chance


def test_words_are_the_siphash_of_their_index(monkeypatch):
    """From ``openssl mac -macopt hexkey:000102...0f -macopt size:8 SIPHASH``."""
    monkeypatch.setattr(chance, "derived_words", lambda *_: np.frombuffer(bytes(range(16)), "<u8"))
    words = chance.random_words(b"", "", 100)[[0, 1, 37]]
    assert words.tobytes() == bytes.fromhex("3A315433AE2DB8AA 562152B04E55CA52 6C9CDB73512C9E8E")


def test_words_repeat_only_for_the_same_secret_and_purpose():
    draws = [(b"a" * 32, "pick"), (b"a" * 32, "pick"), (b"a" * 32, "vote"), (b"b" * 32, "pick")]
    assert len({word for draw in draws for word in chance.random_words(*draw, 50)}) == 150
