"""The examples on the real starter model. It proves plumbing, so these assert shapes, not wit."""

import re
import runpy
from pathlib import Path

import pytest

from soulmem import override_model
from tests.support.local import local_model

pytestmark = pytest.mark.real_model


@pytest.fixture
def run_example(capsys):
    def run(name):
        with override_model(local_model()):
            runpy.run_path(Path(__file__).parents[1] / "examples" / name, run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_custom_step_reads_two_feelings_and_keeps_one(run_example):
    shown = run_example("custom_step.py")
    assert len(re.findall(r"^  (joy|worry|sadness|anger|calm), [1-5] of 5: ", shown, re.M)) == 2
    assert shown.endswith("In mind: ['persona', 'feeling', 'user', 'user']\n")


def test_the_forks_keep_one_of_three_drafts(run_example):
    shown = run_example("forks.py")
    drafts = re.findall(r"^Draft \(.*?\): (.*)$", shown, re.M)
    assert len(drafts) == 3
    assert re.search(r"^Bobby says: (.*)$", shown, re.M)[1] in drafts
    assert shown.endswith("4 model calls, 3 records in working memory.\n")
