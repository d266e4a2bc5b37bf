from tests.support.scenery import SERVER  # noqa: F401
