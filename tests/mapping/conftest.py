from tests.support.cards import pose  # noqa: F401
