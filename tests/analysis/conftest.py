from tests.rules.conftest import here, shared_daemon  # noqa: F401
