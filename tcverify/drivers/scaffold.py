"""The former name of `starter_code`."""

from tcverify.drivers.starter_code import write_driver

__all__ = ["write_driver"]
