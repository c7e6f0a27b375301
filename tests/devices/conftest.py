from tests.support.meddler import meddle  # noqa: F401
