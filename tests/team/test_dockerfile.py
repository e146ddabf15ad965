"""What can be told of the images without building them."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import requires

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.kubernetes import CHART, DEPLOY

ROOT = DEPLOY.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


def listed(target):
    return subprocess.check_output([sys.executable, DEPLOY / "requirements.py", target], text=True).splitlines()


def with_all_they_need(lines):
    found, waiting = set(), [Requirement(line) for line in lines]
    while waiting:
        wanted = waiting.pop()
        for extra in {"", *wanted.extras}:
            if (key := (canonicalize_name(wanted.name), extra)) not in found:
                found.add(key)
                needs = map(Requirement, requires(wanted.name) or ())
                waiting += [each for each in needs if not each.marker or each.marker.evaluate({"extra": extra})]
    return {name for name, _ in found}


def test_the_full_image_has_every_dependency_and_the_postgres_driver():
    assert set(listed("full")) >= {*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["postgres"]}


def test_nothing_in_the_slim_image_brings_in_what_it_leaves_out():
    left_out = {"sentence-transformers", "onnx", "onnxruntime", "tokenizers", "streamlit", "arcadedb-embedded"}
    assert {Requirement(line).name for line in set(listed("full")) - set(listed("slim"))} == left_out
    assert not with_all_they_need(listed("slim")) & {*left_out, "torch", "transformers", "jpype1"}


def test_what_is_copied_is_what_the_build_is_sent():
    copied = {
        path for line in re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE) for path in line.split()
    }
    assert copied == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all((ROOT / path).exists() for path in copied)


def test_both_images_end_as_the_user_that_the_chart_runs_as():
    user = re.search(r"^user: (\d+)", (CHART / "values.yaml").read_text(), re.MULTILINE)[1]
    stages = {stage.split()[2]: stage.strip() for stage in re.split(r"^FROM ", DOCKERFILE, flags=re.MULTILINE)[1:]}
    assert int(user) and all(stages[target].endswith(f"\nUSER {user}:{user}") for target in ("slim", "full"))
