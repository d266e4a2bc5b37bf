from tests.resources.glance.site import site  # noqa: F401
