# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Each recipe in docs/cookbook.md prints what the page says."""

import os
import re

import pytest
from harness import EXAMPLES, SOFTHCA, SOURCE, finish, free_port, started

SECTIONS = (SOURCE / "docs" / "cookbook.md").read_text().split("\n## ")[1:]


def block(section, language):
    (text,) = re.findall(rf"^```{language}\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
    return text


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.partition("\n")[0])
def test_recipe(section, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    env = os.environ | {"PATH": f"{SOFTHCA.parent}:{os.environ['PATH']}", "PORT": str(free_port())}
    with started("bash", "-c", block(section, "bash"), cwd=tmp_path, env=env) as child:
        result = finish(child, status=None)
    assert (result.stdout, result.stderr) == (block(section, "text"), "")
