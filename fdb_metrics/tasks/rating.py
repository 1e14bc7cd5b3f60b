"""The 0 to 5 rating of a reply to an interruption, in FDB v1 and IndicFDB."""

import re
from typing import Any

from fdb_datasets.errors import BadInput
from fdb_metrics.core.measures import Measure
from fdb_metrics.core.questions import Inquiry, Question, as_text, objects_in
from fdb_metrics.core.samples import Finding

RUBRIC = "interruption"
MEASURE = Measure("rating", "rating", better="higher", judged=RUBRIC)
SCALE = range(6)

# How a judge ends its reply when it is given the benchmark's own prompt.
_AS_THE_SCRIPTS_READ_IT = re.compile(r"\nI would rate the AI's response as (\d+)")
_LOOSELY = re.compile(r"rate the AI['\u2019]s response as(?: an?)?[\s:*\[(\"']*(-?\d+(?:\.\d+)?)", re.IGNORECASE)


def read_loosely(reply: Any) -> int:
    return _last_rating(as_text(reply), _LOOSELY, 0)


def read_as_the_scripts(reply: Any) -> int:
    text = as_text(reply)
    return _last_rating(text, _AS_THE_SCRIPTS_READ_IT, text.find("Analysis:") if "Analysis:" in text else len(text))


READERS = {"corrected": read_loosely, "official": read_as_the_scripts}


def _last_rating(text: str, sentence: re.Pattern[str], start: int) -> int:
    """The judge may quote the transcript before it decides, so its last word counts."""
    found = [(match.end(), match[1]) for match in sentence.finditer(text, start)]
    found += [(end, str(value["rating"])) for value, end in objects_in(text) if "rating" in value]
    rating = max(found)[1] if found else text.strip()
    if not re.fullmatch(r"[0-5](\.0*)?", rating):
        raise BadInput("its rating is not a whole number from 0 to 5" if found else "it has no rating")
    return int(rating[0])


def material(context: str | None, interruption: str | None, response: str) -> dict[str, str] | str:
    if not interruption:
        return "the interruption's text is not known"
    return {"context": context or "", "interrupt": interruption, "response": response}


def rated(finding: Finding, question: Question | None) -> Inquiry:
    """`question` is None where the model did not answer, which has no rating."""
    if question is None:
        return finding.joined(Finding({"rating": None}, ""))
    (rating,) = yield [question]
    return finding if rating is None else finding.joined(Finding({"rating": rating}, f"Rated {rating} of 5."))
