from tests.resources.nova.conftest import hand  # noqa: F401
