"""Small agents, as a user would write them."""

import os
import random
import signal
import time

import numpy as np
from factories import voice

from fdb_metrics import TurnTaker
from fdb_metrics.agents.baselines import SilenceTimeout

SPEECH = voice((0, 2), duration=2)


class Echo:
    sr = 16000

    def feed(self, chunk):
        return chunk


class Scripted:
    """Speaks in the given stretches of its own clock."""

    sr = 16000

    def __init__(self, speech=(), duration=40):
        self.unsaid = voice(*speech, duration=duration)

    def feed(self, chunk):
        said, self.unsaid = self.unsaid[: len(chunk)], self.unsaid[len(chunk) :]
        return said


def official(config):
    """As Duplex-MPE asks for it. Its patience is random, and it can be made to die."""
    played = []

    def fresh():
        played.append(1)
        if str(len(played)) == os.environ.get("DIE_AT"):
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell makes its background jobs ignore it
            os.kill(os.getpid(), getattr(signal, os.environ["DIE_OF"]))
        return SilenceTimeout(config.get("least", 0.6) + random.random() / 2 + np.random.random() / 2)

    return fresh


def slow(config):
    return lambda: TurnTaker(lambda turn: time.sleep(config["seconds"]) or (SPEECH, 16000))


def examiner(config):
    """Its third turn has the closing phrase."""

    def reply(turn):
        last = len(turn.messages) == config.get("turns", 3) - 1
        turn.messages.append({"role": "assistant", "content": "The conversation is over." if last else "Go on."})
        return SPEECH, 16000

    return lambda: TurnTaker(reply)
