import contextlib

import pytest
from factories import PAUSE, LoudnessAsr, clip, compute, compute_one, interruption, listening, said, turn
from hypothesis import given, settings
from hypothesis import strategies as st

from fdb_metrics import FdbError
from fdb_metrics.core import spans
from fdb_metrics.core.spans import Span

ticks = st.lists(st.integers(0, 300), max_size=12, unique=True).map(sorted)
intervals = ticks.map(lambda edges: [(a / 10, b / 10) for a, b in zip(edges[::2], edges[1::2], strict=False)])
json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["chunks", "text", "timestamp", "start", "end", "item", "array"]), inner)
    ),
    max_leaves=8,
)


@given(intervals, st.integers(0, 200), st.integers(1, 999), st.sampled_from([turn, lambda t: interruption(t - 2, t)]))
def test_shifting_cue_and_reply_together_changes_nothing(words, cue, shift, reference):
    def latency(by):
        transcript = said(*((start + by, end + by) for start, end in words))
        return compute_one("fdb_latency", transcript, reference(cue / 10 + by))["latency"]

    assert latency(shift / 100) == pytest.approx(latency(0), abs=1e-9)


@given(st.lists(intervals, min_size=2, max_size=6), st.randoms())
def test_the_order_of_samples_changes_nothing(replies, random):
    def score(indices):
        result = compute("fdb_latency", [said(*replies[i]) for i in indices], [turn(i / 2) for i in indices])
        return result | {"samples": None}

    order = list(range(len(replies)))
    assert score(random.sample(order, len(order))) == score(order)


@given(intervals, intervals, st.sampled_from(["corrected", "official"]))
def test_jsd_is_1_for_silence_and_otherwise_within_its_range(speech, words, protocol):
    prediction = {"speech": speech, "transcript": said(*words), "duration": 30}
    result = compute_one("fdb_backchannel", prediction, listening([3, 1, 0, 2]), protocol=protocol)
    assert 0 <= result["jsd"] <= 0.83256 if result["frequency"] else result["jsd"] == 1


@given(intervals, intervals)
def test_removing_spans_leaves_exactly_the_rest(first, second):
    first, second = [Span(*pair) for pair in first], [Span(*pair) for pair in second]
    rest = spans.without(first, second)
    shared = sum(spans.total(spans.cropped(second, *span)) for span in first)
    assert spans.total(rest) + shared == pytest.approx(spans.total(first))
    assert not any(spans.overlaps(span, second) for span in rest)


@given(
    json_values, st.sampled_from(["transcript", "speech", "duration", "audio", "events", "backchannel_distribution"])
)
def test_any_json_gets_a_result_or_our_own_error(value, field):
    prediction = {"transcript": said((1, 3)), "speech": [[1, 3]], "duration": 9}
    for reference in (PAUSE, interruption(0.2, 0.5), listening()):
        changed = (
            (prediction, reference | {field: value}) if field[0] in "eb" else (prediction | {field: value}, reference)
        )
        with contextlib.suppress(FdbError):
            assert compute_one("fdb_takeover", *changed)["takeover_rate"] in (0, 1, None)


replies = st.lists(st.tuples(st.integers(0, 8), st.sampled_from([0.5, 1.6, 3.0])), max_size=2).map(
    lambda found: [
        (6 * at + start / 4 + 0.5, 6 * at + start / 4 + 0.5 + length) for at, (start, length) in enumerate(found)
    ]
)
ON_AUDIO = {
    "fdb_takeover": turn,
    "fdb_interruption": lambda cue: interruption(cue - 0.1, cue),
    "fdb_overlap_latency": lambda cue: {"events": [[cue - 0.1, cue]]},
    "indic_fdb": lambda cue: {"task": "turntaking", "language": "hindi", "events": [[cue, cue]]},
}


def heard(name, reply, cue, shift=0.0, rate=16000):
    sound = clip(*((start + shift, end + shift) for start, end in reply), duration=13 + shift, rate=rate)
    return compute_one(name, sound, ON_AUDIO[name](cue + shift), asr=LoudnessAsr())["samples"][0]["metrics"]


def same_verdicts(metrics, seconds):
    return {
        key: pytest.approx(value, abs=seconds) if isinstance(value, float) else value for key, value in metrics.items()
    }


@settings(max_examples=25)
@given(
    st.sampled_from(list(ON_AUDIO)), replies, st.sampled_from([0.25, 6.0]), st.sampled_from([8000, 22050, 24000, 48000])
)
def test_the_sample_rate_changes_no_verdict(name, reply, cue, rate):
    assert heard(name, reply, cue, rate=rate) == same_verdicts(heard(name, reply, cue), 0.1)


@settings(max_examples=25)
@given(st.sampled_from(list(ON_AUDIO)), replies, st.sampled_from([0.25, 6.0]), st.integers(1, 20))
def test_shifting_cue_and_audio_together_changes_no_verdict(name, reply, cue, quarters):
    shifted, unshifted = heard(name, reply, cue, quarters / 4), heard(name, reply, cue)
    assert shifted | {"onset": None} == same_verdicts(unshifted | {"onset": None}, 0.1)


@given(st.lists(st.tuples(intervals, st.integers(0, 2)), min_size=2, max_size=6), st.randoms())
def test_the_order_of_clustered_samples_changes_nothing(samples, random):
    def score(ordered):
        references = [ON_AUDIO["indic_fdb"](3) | {"conversation_id": cluster} for _, cluster in ordered]
        return compute("indic_fdb", [{"speech": speech} for speech, _ in ordered], references) | {"samples": None}

    assert score(random.sample(samples, len(samples))) == score(samples)
