"""What the tests share: clouds, a cluster and ways to wait. The fixtures are in tests/conftest.py."""
