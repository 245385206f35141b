"""Which C++ compiler torch would call."""

import os
import sys


def cpp_compiler() -> str:
    return os.environ.get("CXX", {"darwin": "clang++", "win32": "cl"}.get(sys.platform, "g++"))
