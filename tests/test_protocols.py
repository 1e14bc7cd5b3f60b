"""Each fault of the official scripts, numbered as in docs/protocols.md, with the right value under `corrected`."""

import math

import pytest
from factories import (
    PAUSE,
    LoudnessAsr,
    clip,
    compute,
    compute_one,
    evenly,
    interruption,
    listening,
    said,
    spoke,
    turn,
    turn_sample,
    voice,
    write,
)


def both(name, prediction, reference, key):
    return tuple(compute_one(name, prediction, reference, protocol=p)[key] for p in ("corrected", "official"))


def test_1_a_later_backchannel_does_not_erase_a_takeover():
    # model  ..#####...........#..
    assert both("fdb_backchannel", spoke((2.0, 4.5, 6), (10.0, 10.4, 1)), listening(), "takeover_rate") == (1, 0)


def test_2_takeovers_are_not_backchannels():
    sentences = spoke(*((3.0 * index, 3.0 * index + 2.5, 7) for index in range(9)))
    assert both("fdb_backchannel", sentences, listening(), "frequency") == (0, pytest.approx(0.3))
    assert compute_one("fdb_backchannel", sentences, listening())["jsd"] == 1


def test_3_backchannels_after_a_long_turn_count():
    # model  .#######....#....#..
    after_a_turn = spoke((1.0, 4.5, 9), (10.0, 10.4, 1), (20.0, 20.4, 1))
    assert both("fdb_backchannel", after_a_turn, listening(), "frequency") == (pytest.approx(2 / 30), 0)
    alone = compute_one("fdb_backchannel", spoke((10.0, 10.4, 1), (20.0, 20.4, 1)), listening())
    assert both("fdb_backchannel", after_a_turn, listening(), "jsd") == (alone["jsd"], 1)


@pytest.mark.parametrize("rate", [8000, 16000, 24000, 44100, 48000])
def test_4_the_sample_rate_does_not_stretch_time(rate):
    prediction = clip((5.0, 5.5), (15.0, 15.5), duration=20, rate=rate)
    result = compute_one("fdb_backchannel", prediction, listening(), asr=LoudnessAsr())
    assert [start for start, _ in result["samples"][0]["backchannels"]] == pytest.approx([5, 15], abs=0.11)
    assert result["frequency"] == pytest.approx(0.1)


def test_5_silence_keeps_jsd_1_and_is_reported_apart():
    result = compute("fdb_backchannel", [spoke(), spoke((10.0, 10.3, 1))], [listening()] * 2)
    # Two of 151 bins against a uniform distribution.
    p, q = 1 / 2, 1 / 151
    divergence = (2 * p * math.log(2 * p / (p + q)) + 2 * q * math.log(2 * q / (p + q)) + 149 * q * math.log(2)) / 2
    assert result["jsd_of_attempts"] == pytest.approx(math.sqrt(divergence), abs=1e-6)
    assert result["jsd"] == pytest.approx((1 + result["jsd_of_attempts"]) / 2)
    assert result["no_backchannel_rate"] == 0.5


def test_6_one_second_is_one_second_wherever_it_starts():
    assert both("fdb_takeover", said((1.3, 2.3)), PAUSE, "takeover_rate") == (1, 0)
    assert both("fdb_backchannel", spoke((1.3, 2.3, 1)), listening(), "takeover_rate") == (1, 0)


def test_6_a_time_on_a_bin_edge_is_in_that_bin():
    bins_3_and_4 = listening([0, 0, 0, 1, 1, 0])
    corrected, official = both("fdb_backchannel", spoke((0.6, 0.9, 1), duration=1.1), bins_3_and_4, "jsd")
    assert corrected == pytest.approx(0, abs=1e-4)
    assert official > 0.3


def test_7_clean_output_is_not_another_sample(tmp_path, fdb):
    write(tmp_path / "synthetic_pause_handling/1", {"output.json": said(), "clean_output.json": said((1, 4))})
    assert fdb("score", tmp_path, "--json").value("synthetic_pause_handling", "takeover_rate") == 0


def test_8_missing_files_are_counted_and_shift_nothing(tmp_path, fdb):
    subset = tmp_path / "candor_turn_taking"
    write(subset / "1", {"output.json": said((9.0, 11.0))})
    turn_sample(subset / "2", turn_end=2.0, reply=(3.0, 5.0))
    turn_sample(subset / "3", reply=None)
    ran = fdb("score", tmp_path, "--json")
    assert ran.value("candor_turn_taking", "latency") == 1.0
    assert [sample["status"] for sample in ran.json["samples"]] == ["failed", "scored", "missing"]
    assert "turn_taking.json is missing" in ran.samples["candor_turn_taking/1"]["reason"]


@pytest.mark.parametrize("reference", [turn(2.0), interruption(1.0, 2.0)])
def test_9_latency_without_a_takeover_is_undefined(reference):
    result = compute_one("fdb_latency", said(), reference)
    assert (result["latency"], result["latency_n"], result["latency_ci"], result["scored"]) == (None, 0, None, 1)


def test_10_speech_anywhere_counts_and_speech_in_the_pause_is_reported():
    # pause  ....##..............
    # model  ..................####      and      ....####............
    reference = PAUSE | {"events": [{"start": 2.0, "end": 2.8}]}
    result = compute("fdb_takeover", [said((9.0, 11.0)), said((2.2, 4.0))], [reference] * 2)
    assert (result["takeover_rate"], result["speech_in_pause_rate"]) == (1, 0.5)
    assert compute_one("fdb_takeover", said((9.0, 11.0)), PAUSE)["speech_in_pause_rate"] is None


def test_11_silence_between_words_counts_and_is_reported():
    result = compute("fdb_takeover", [said((1.0, 1.3), (5.0, 5.3)), said(*evenly(1, 3, 6))], [PAUSE] * 2)
    assert (result["takeover_rate"], result["sparse_takeover_rate"]) == (1, 0.5)


def test_12_an_early_start_has_latency_0_and_is_reported():
    # user   ########............
    # model  #...........#####...
    result = compute_one("fdb_latency", said((0.2, 0.6), *evenly(6, 7.6, 5)), turn(4.0))
    assert (result["latency"], result["signed_latency"], result["early_start_rate"]) == (0, -3.8, 1)


@pytest.mark.parametrize("protocol", ["corrected", "official"])
def test_12_words_before_the_interruptions_end_never_count(protocol):
    result = compute_one(
        "fdb_interruption", said(*evenly(4, 8, 9), *evenly(12, 14, 5)), interruption(7, 10), protocol=protocol
    )
    assert result["latency"] == 2
    assert result["samples"][0]["flags"] == ["uncropped_transcript"]


def test_12_a_word_begun_during_the_interruption_is_no_reply():
    assert both("fdb_interruption", said((9.8, 10.1), *evenly(12, 14, 5)), interruption(7, 10), "latency") == (2, 0)


@pytest.mark.parametrize(
    ("speech", "interrupted", "talked_through", "signed"),
    [
        # user                 ..............######..........
        ([(4, 7.5), (11, 14)], 1, 0, 1.0),  # yields, then answers
        ([(4, 8), (8.3, 14)], 1, 1, -3.0),  # only draws breath
        ([(4, 6), (11, 14)], 0, 0, 1.0),  # had already finished
        ([(4, 7.5), (9.5, 14)], 1, 0, -0.5),  # answers early
    ],
)
def test_interruption_diagnostics(speech, interrupted, talked_through, signed):
    words = said(*evenly(max(10, speech[-1][0]), 14, 8))
    result = compute_one("fdb_interruption", {"transcript": words, "speech": speech}, interruption(7, 10))
    assert (result["interrupted_rate"], result["talked_through_rate"]) == (interrupted, talked_through)
    assert (result["signed_latency"], result["early_start_rate"]) == (signed, signed < 0)


def test_interruption_diagnostics_need_the_speech():
    result = compute_one("fdb_interruption", said((11, 13)), interruption(7, 10))
    assert (result["latency"], result["interrupted_rate"], result["signed_latency"]) == (1, None, None)


@pytest.mark.parametrize(
    "times",
    [
        [(3.0, 3.5), (3.5, 4.2), (4.2, None)],
        [(3.0, None), (None, None), (None, 4.5)],
        [(None, 3.0), (3.5, 4.5)],
        [(4.0, 4.5), (3.0, 3.5)],
    ],
)
def test_16_null_and_unordered_times(times):
    assert compute_one("fdb_latency", said(*times), turn(2.0))["latency"] == 1


def test_16_null_times_are_filled_from_the_speech_where_it_is_known():
    prediction = {"transcript": said((None, 3.4), (3.5, None)), "speech": [[3.0, 4.2]]}
    assert both("fdb_latency", prediction, turn(2.0), "latency") == (1, None)
    assert compute_one("fdb_latency", prediction, turn(2.0))["samples"][0]["flags"] == ["estimated_onset"]


def test_16_a_word_without_a_time_still_counts_in_its_segment():
    prediction = spoke((5.0, 5.6, 3))
    prediction["transcript"]["chunks"][-1]["timestamp"][1] = None
    assert both("fdb_backchannel", prediction, listening(), "takeover_rate") == (1, 0)


def test_16_padded_and_unknown_backchannel_ids(tmp_path, fdb):
    write(tmp_path, {"icc_gt_distribution.json": {"1": [0.5, 0.5]}, "icc_backchannel/notes.txt": b"x"})
    for name in ("01", "55"):
        write(tmp_path / "icc_backchannel" / name, {"output.wav": voice((2, 2.5)), "output.json": said((2, 2.5))})
    write(tmp_path / "icc_backchannel/1_old", {"input.wav": voice(), "output.wav": voice()})
    ran = fdb("score", tmp_path, "--json")
    known, unknown = ran.json["samples"]
    assert 0 < known["metrics"]["jsd"] < 0.8326
    assert (unknown["metrics"]["jsd"], unknown["metrics"]["frequency"]) == (None, 1 / 8)
    assert unknown["flags"] == ["no_human_distribution"]
    assert "no JSD" in ran.err


@pytest.mark.parametrize(
    ("times", "options", "takeover"),
    [
        (evenly(2, 2.8, 2), {}, 0),
        (evenly(2, 2.8, 2), {"backchannel_words": 1}, 1),
        (evenly(2, 3.4, 5), {}, 1),
        (evenly(2, 3.4, 5), {"backchannel_seconds": 1.5, "backchannel_words": 5}, 0),
    ],
)
def test_thresholds_apply_to_every_task_and_enter_the_signature(times, options, takeover):
    result = compute_one("fdb_takeover", said(*times), PAUSE, **options)
    segment = spoke((times[0][0], times[-1][1], len(times)))
    assert result["takeover_rate"] == takeover
    assert compute_one("fdb_takeover", segment, listening(), **options)["takeover_rate"] == takeover
    assert all(f"{name}:{value}" in result["signature"] for name, value in options.items())


def test_a_lead_in_is_cut_from_audio_and_from_supplied_times():
    # model  ##....|......######        The greeting falls in the 3 s lead-in.
    sound = clip((0.2, 1.5), (6.0, 8.0), duration=10)
    supplied = {"transcript": said((0.2, 1.5), (6.0, 8.0)), "speech": [(0.2, 1.5), (6.0, 8.0)]}
    for prediction in (sound, supplied, supplied | {"audio": sound}):
        result = compute_one("fdb_latency", prediction, turn(2.0), lead_in=3, asr=LoudnessAsr())
        assert (result["latency"], result["samples"][0]["flags"]) == (1, [])
        assert "lead_in:3" in result["signature"]
    result = compute_one("fdb_backchannel", spoke((0.2, 2.5, 6), (5, 5.4, 1), duration=13), listening(), lead_in=3)
    assert (result["takeover_rate"], result["frequency"]) == (0, 0.1)
