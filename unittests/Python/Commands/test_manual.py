"""The examples in the README and docs/, run as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def examples(language):
    found = {page.name: "\n".join(blocks_of(page, language)) for page in PAGES}
    # The tests are run by tools/dev.
    found = {name: re.sub(r"(?m)^tools/dev .*\n", "", text) for name, text in found.items()}
    return [pytest.param(text, id=name) for name, text in found.items() if text]


@pytest.fixture
def run(tmp_path):
    for folder in ("examples", "benchmarks/bugs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def call(*command):
        environment = {**os.environ, "PATH": path}
        return subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, env=environment
        )

    return call


@pytest.mark.parametrize("commands", examples("sh"))
def test_commands_succeed(run, commands):
    done = run("bash", "-exc", commands)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("source", examples("python"))
def test_programs_succeed(run, write, source):
    runner = ["-m", "pytest"] if "def test_" in source else []
    done = run(sys.executable, *runner, write(source, "test_example.py"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert set(re.findall(r"# prints (.*)", source)) <= set(done.stdout.splitlines())


@pytest.mark.parametrize("session", examples("pycon"))
def test_sessions_show_what_python_prints(run, write, session):
    done = run(sys.executable, "-m", "doctest", write(session, "session.txt"))
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (file or page.name)
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
        assert anchor in [
            "",
            *(re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings),
        ]
