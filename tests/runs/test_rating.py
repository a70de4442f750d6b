import json

import pytest

import azjax
from tests.helpers import QUICK_RUN


@pytest.mark.slow
def test_a_snapshot_that_no_match_links_to_the_first_weights_is_not_played(run_copy):
    lines = azjax.Run(run_copy).metrics
    del lines[2]["matches"]
    lines[5]["matches"] = [match for match in lines[5]["matches"] if match["opponent"] == 3]
    (run_copy / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    azjax.train("tiny", run_copy, overrides=QUICK_RUN | {"iterations": 9})
    last = azjax.Run(run_copy).metrics[-1]
    assert [match["opponent"] for match in last["matches"]] == [0]
    assert last["elo_interval"][0] < last["elo"] < last["elo_interval"][1]
