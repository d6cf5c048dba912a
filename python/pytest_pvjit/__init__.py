"""`pytest --pvjit=PACKAGE`. It is outside `pvjit`, so that other runs do not load that."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("pvjit").addoption(
        "--pvjit",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="compile every function of this package or module, and say what ran natively",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A conftest.py may be the first to import the package.
    if packages := early_config.known_args_namespace.pvjit:
        from pytest_pvjit.summary import Summary

        early_config.pluginmanager.register(Summary(packages, early_config), "pvjit-summary")
