"""The package is described in setup.cfg. This only has each build start from nothing.

Setuptools would reuse build/, and pack the modules that an earlier version had left there.
"""

from tempfile import TemporaryDirectory

from setuptools import setup

with TemporaryDirectory() as empty:
    setup(options={"build": {"build_base": empty}})
