"""When the user's request ends. Half a minute of room noise follows it, in which an ASR can find stray words."""

import re
from difflib import SequenceMatcher

from fdb_metrics.core.words import Words, spoken_text, utterances

PAUSE = 2.0
LONGEST_PAUSE = 5.0  # inside a request whose remaining words cannot be found in the script
SHORTEST_MATCH = 4  # letters; shorter runs agree by chance
UNSAID_LETTERS = 8


def at_first_pause(words: Words, script: str) -> float:
    return next((span.end for span, _ in utterances(words, PAUSE)), 0.0)


def at_end_of_script(words: Words, script: str) -> float:
    """The end of the last utterance that carries on with the script."""
    said, rest = utterances(words, PAUSE), _letters(script)
    last = 0
    for index, (span, part) in enumerate(said):
        heard = _letters(spoken_text(part))
        blocks = SequenceMatcher(None, rest, heard, autojunk=False).get_matching_blocks()
        shared = [block for block in blocks if block.size >= SHORTEST_MATCH]
        # Numbers and spelt-out codes are not written as the script has them, so nearness counts while some is unsaid.
        is_near = index == 0 or (last == index - 1 and span.start - said[last][0].end <= LONGEST_PAUSE)
        if shared and 2 * sum(block.size for block in shared) >= min(len(heard), max(len(rest), UNSAID_LETTERS)):
            last, rest = index, rest[shared[-1].a + shared[-1].size :]
        elif is_near and (len(rest) > UNSAID_LETTERS or not script):
            last = index
    return said[last][0].end if said else 0.0


def _letters(text: str) -> str:
    return re.sub(r"[\W_]|\[[^\]]*\]", "", text.lower())
