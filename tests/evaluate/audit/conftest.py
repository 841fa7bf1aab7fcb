import pytest


@pytest.fixture
def plant(monkeypatch):
    """Replace ``owner.name`` with ``faulty(original, *arguments)``."""

    def wrap(owner, name, faulty):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, **named: faulty(original, *args, **named))

    return wrap
