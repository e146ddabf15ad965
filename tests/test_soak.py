"""The soak's verdicts, which a run that passes never shows."""

from threading import Event

import pytest

from benchmarks.soak.company import Company
from benchmarks.soak.users import Crowd, Shown
from benchmarks.soak.watching import trends


@pytest.mark.parametrize(
    ("megabytes", "is_growing"),
    [([100, 300, 500, 501, 502], False), ([500, 500, 500, 900, 500], False), ([500, 515, 530, 545, 560], True)],
)
def test_only_lasting_growth_after_the_warm_up_counts(megabytes, is_growing):
    found = trends([{"MB": each, "threads": 9, "files": 9} for each in megabytes])
    assert [trend.is_growing for trend in found] == [is_growing, False, False]


@pytest.mark.parametrize(("folder", "kind"), [("user10", "leak"), ("user1", "missed")])
def test_a_page_of_another_user_is_a_leak_and_a_wrong_page_is_a_miss(tmp_path, folder, kind):
    crowd = Crowd(Company(tmp_path), {"user1": ""}, "", seconds=0.5, thinking_seconds=60)
    outcomes = crowd.run(lambda *_: Shown([(tmp_path / folder / "other.md").as_uri()]), "seed", Event())
    assert {outcome.kind for outcome in outcomes} == {kind}
