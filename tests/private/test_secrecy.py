"""What a party is sent, and what is opened."""

import json

import pytest

from linkkit.private import demo
from tests.private.parties import THREE, Parties


@pytest.mark.parametrize(("score", "settings", "columns"), [("pagerank", [], 1), ("hits", ["--tol", 1], 2)])
def test_what_a_party_receives_does_not_depend_on_the_links_of_others(tmp_path, score, settings, columns):
    owners, links = demo.made_up_payments(THREE, 6, 12)
    own = [link for link in links if owners[link[0]] == "ann"]
    everything = [(source, target, 1e12) for source in owners for target in owners if owners[source] != "ann"]
    records, scores = [], []
    for name, others in [("none", []), ("all", everything)]:
        parties = Parties.set_up(tmp_path / name, THREE, owners, own + others)
        # With pickle disarmed, these runs also show that no bytes are unpickled.
        results = parties.run(score, "--rounds", 2, "--timeout", "10m", *settings, module="tests.private.spy")
        scores.append(results["ann"].scores)
        record = json.loads((parties.folder / "ann.json").read_text())
        records.append({peer: sorted(messages) for peer, messages in record["received"].items()})
        assert record["threshold"] == 1
        verdicts = [[1, None]] if score == "hits" else []
        assert record["opened"] == verdicts + columns * [[2, 0], [2, 1], [2, 2]]
    assert scores[0] != scores[1]
    assert [len(messages) > 5 for messages in records[0].values()] == [True, True]
    assert records[0] == records[1]
