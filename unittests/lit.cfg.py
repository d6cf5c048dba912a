"""Runs the .mlir tests. CMakeLists.txt passes the parameters."""

import os
from pathlib import Path

import lit.formats

# lit defines these two before it runs this file.
config, params = globals()["config"], globals()["lit_config"].params

build = Path(params["build"])
config.name = "pvjit"
config.suffixes = [".mlir"]
config.test_format = lit.formats.ShTest()
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(build / "unittests" / "lit")
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), params["llvm_tools"], config.environment["PATH"]]
)
