from tests.resources.nova.conftest import hand, site  # noqa: F401
