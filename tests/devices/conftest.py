from tests.support.cards import pose  # noqa: F401
from tests.support.meddler import meddle  # noqa: F401
