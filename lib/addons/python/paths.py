"""Prints a directory of the running interpreter, for configure.

paths.py include           the directory of Python.h
paths.py packages PREFIX   the directory for packages, relative to PREFIX
"""
import os
import site
import sys
import sysconfig


def find_package_directory(prefix: str) -> str:
    """Prefers a directory that the interpreter searches, such as Debian's dist-packages under /usr/local."""
    for directory in site.getsitepackages():
        relative_path = os.path.relpath(directory, prefix)
        if relative_path.startswith("lib"):
            return relative_path
    return f"lib/python{sysconfig.get_python_version()}/site-packages"


print(sysconfig.get_path("include") if sys.argv[1] == "include" else find_package_directory(sys.argv[2]))
