import pytest


@pytest.fixture(autouse=True)
def _spelling():
    """Messages as a Python program gets them."""
