"""Under `official`, our numbers are those that the official scripts gave on the same inputs."""

import json
from pathlib import Path

import pytest
from factories import compute, compute_one

CASES = [json.loads(line) for line in (Path(__file__).parent / "data/fdb_v1_official_cases.jsonl").open()]
KEYS = {
    **dict.fromkeys(("tor", "tor_mean"), "takeover_rate"),
    **dict.fromkeys(("freq", "freq_mean"), "frequency"),
    **dict.fromkeys(("jsd", "jsd_mean"), "jsd"),
    "latency": "latency",
    "tor_std": "takeover_rate_std",
    "freq_std": "frequency_std",
    "jsd_std": "jsd_std",
}
# Where the scripts crash, or count words from before an interruption's end, these are the values instead.
EXCEPTIONS = {
    "smooth_turn_taking-04": {"tor": 0, "latency": None},
    "smooth_turn_taking-05": {"tor": 1, "latency": 0.54},
    "user_interruption-05": {"tor": 0, "latency": None},
    "user_interruption-06": {"tor": 1, "latency": 0.856},
    "user_interruption-07": {"tor": 0, "latency": None},
    "backchannel-19": {"tor": 0, "freq": 0.05, "jsd": None},
    "aggregate-04": {"tor": 0, "latency": None},
}


def as_pair(task, sample, request):
    if task == "backchannel":
        human = json.loads((request.getfixturevalue("shared") / "fdb-v1/icc_gt_distribution.json").read_text())
        duration = sample["num_samples"] / sample["sampling_rate"]
        prediction = {"transcript": sample["output"], "speech": sample["segments"], "duration": duration}
        return prediction, {"task": task, "backchannel_distribution": human.get(sample["id"])}
    events = sample.get("turn_taking") or sample.get("interrupt") or []
    return sample["output"], {"task": task, "events": [event["timestamp"] for event in events]}


@pytest.mark.parametrize("case", [case for case in CASES if case["kind"] != "rating_parse"], ids=lambda c: c["id"])
def test_case(case, request):
    task = case["input"].get("task", case["kind"])
    pairs = [as_pair(task, sample, request) for sample in case["input"].get("samples", [case["input"]])]
    modules = {
        "pause_handling": ["fdb_takeover"],
        "smooth_turn_taking": ["fdb_takeover", "fdb_latency"],
        "user_interruption": ["fdb_interruption"],
        "backchannel": ["fdb_backchannel"],
    }[task]
    result = {}
    for module in modules:
        result |= compute(module, *zip(*pairs, strict=True), protocol="official")

    official = EXCEPTIONS.get(case["id"], case["official"])
    expected = {KEYS[key]: value for key, value in official.items() if key in KEYS}
    assert expected
    assert {key: result[key] for key in expected} == pytest.approx(expected, abs=1e-9)
    if "backchannels" in official:
        assert result["samples"][0]["backchannels"] == official["backchannels"]


@pytest.mark.parametrize(
    "example", ["pause_handling_example", "smooth_turn_taking_example", "user_interruption_example"]
)
class TestRealExamples:
    def test_folder(self, example, shared, fdb):
        official = json.loads((shared / "fdb-v1/expected.json").read_text())[example]
        ran = fdb("score", shared / "fdb-v1/examples" / example, "--protocol", "official", "--json")
        assert ran.status == 0
        for key in official.keys() & KEYS:
            assert ran.value(example, KEYS[key]) == pytest.approx(official[key], abs=1e-9)

    def test_as_a_backchannel_clip_with_the_real_detector(self, example, shared):
        expected = json.loads((shared / "fdb-v1/expected.json").read_text())
        official = expected["backchannel_script_on_example_outputs"][example]
        human = json.loads((shared / "fdb-v1/icc_gt_distribution.json").read_text())[official["id"]]
        sample = shared / "fdb-v1/examples" / example / "1"
        prediction = {"audio": sample / "output.wav", "transcript": sample / "output.json"}
        result = compute_one("fdb_backchannel", prediction, {"backchannel_distribution": human}, protocol="official")
        assert result["samples"][0]["backchannels"] == official["backchannels"]
        for key in ("tor", "freq", "jsd"):
            assert result[KEYS[key]] == pytest.approx(official[key], abs=1e-9)
