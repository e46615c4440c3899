"""C and C++: CMake with CTest, and Meson."""

from omc.toolchains.ecosystems.native.cmake import CMake
from omc.toolchains.ecosystems.native.meson import Meson

__all__ = ["CMake", "Meson"]
