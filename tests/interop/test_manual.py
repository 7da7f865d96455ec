"""The README and the tutorial, followed block by block outside the checkout, with qnetc installed from its wheel."""

import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NUMBER = r"-?\d+\.?\d*(?:e[-+]\d+)?"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The dependencies are this environment's."""
    site = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT], check=True)
    return os.environ | {"PYTHONPATH": str(site), "PATH": f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}"}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def require_like(printed, shown):
    """`…` stands for any text. A bound may move a little with the versions of libraries, and a value hardly at all."""
    parts, figures = [], []
    for line in shown.splitlines():
        share = 0.5 if re.search("bound|observed|more than|size", line) else 1e-5
        for number, other in re.findall(rf"({NUMBER})|(\S)", line):
            parts.append(f"({NUMBER})" if number else ".*?" if other == "…" else re.escape(other))
            figures += [(float(number), share)] if number else []
    found = re.fullmatch(r"\s*".join([*parts, ""]), printed.strip(), re.DOTALL)
    assert found, printed
    for text, (figure, share) in zip(found.groups(), figures, strict=True):
        assert math.isclose(float(text), figure, rel_tol=share), printed


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_every_block_does_what_the_page_shows(page, installed, tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=installed, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert run(sys.executable, "-c", "import qnetc; print(qnetc.__file__)").startswith(installed["PYTHONPATH"])
    for language, text in blocks(page):
        if language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                require_like(run("bash", "-c", command), shown)
        elif language == "python":
            require_like(run(sys.executable, "-c", text), "\n".join(re.findall("^# prints: (.*)", text, re.MULTILINE)))
        elif language != "sh":  # a file, named in its first line
            (tmp_path / text.split()[1]).write_text(text)


def test_the_commands_that_set_up_are_those_that_ci_runs():
    commands = [
        line.partition("#")[0].strip()
        for kind, text in blocks("README.md")
        if kind == "sh"
        for line in text.splitlines()
    ]
    in_ci = re.findall("^make .*", (ROOT / ".ci/run").read_text(), re.MULTILINE)
    assert commands == in_ci[:2] == ["make demo", "make test"]
