"""What the `tenon` fixture is made of. tests/conftest.py describes how tests use it."""

from harness.build import BUILD_DIR, ROOT
from harness.compare import assert_same
from harness.driver import RefusalError
from harness.fixture import Tenon

__all__ = ["BUILD_DIR", "ROOT", "RefusalError", "Tenon", "assert_same"]
