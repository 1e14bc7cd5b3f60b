import numpy as np
import pytest
from factories import voice

from fdb_metrics.agents.baselines import BASELINES, AlwaysTalking, SilenceTimeout, Silent
from fdb_metrics.agents.session import Session
from fdb_metrics.backends.detector import detect_sound
from fdb_metrics.core.spans import merged
from fdb_metrics.runs.line import Line
from fdb_metrics.runs.players import clips


def play(agent, clip):
    return clips.play(Line(agent, Session()), clip, 16000).recordings["audio"][0]


def turns(agent, *user, duration=8.0):
    output = play(agent, voice(*user, duration=duration))
    assert len(output) == duration * 16000
    return [time for span in merged(detect_sound(output), 0.5) for time in span]


def test_the_silent_and_the_talkative_agent():
    assert turns(Silent(), (0, 2)) == []
    assert turns(AlwaysTalking(), (0, 2), duration=20) == pytest.approx([0, 20], abs=0.4)


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ([], []),
        ([(0, 1.5)], [2.2, 7]),
        ([(0, 1.5), (1.9, 3.4)], [4.1, 7]),  # waits through a short pause
        ([(0, 1.5), (3.5, 5)], [2.2, 3.75, 5.7, 7]),  # yields, then answers afresh
    ],
)
def test_the_timeout_speaker_follows_the_user(user, expected):
    assert turns(SilenceTimeout(), *user, duration=7) == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("name", BASELINES)
def test_no_agent_hears_the_future(name):
    first, second = (play(BASELINES[name](), voice((0, 1.5), *later)) for later in ([], [(4, 6)]))
    assert np.array_equal(first[: 4 * 16000 + 320], second[: 4 * 16000 + 320])
