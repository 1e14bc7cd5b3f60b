"""Which of the system's calls answers each expected one, and what is wrong with it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fdb_datasets.tool_use import ExpectedCall
from fdb_metrics.tasks.tool_use.log import Call
from fdb_metrics.tasks.tool_use.values import is_equivalent, is_identical

_REFERENCE = re.compile(r"\$RESULT_(\d{1,3})\b")


@dataclass(frozen=True)
class Pair:
    expected: ExpectedCall
    actual: Call | None = None
    wrong: tuple[str, ...] = ()  # a phrase for each argument that differs
    broken_reference: bool = False  # which no judge can excuse

    @property
    def matches(self) -> bool:
        return self.actual is not None and not self.wrong


def by_position(expected: Sequence[ExpectedCall], calls: Sequence[Call]) -> list[Pair]:
    """The k-th call of a tool answers its k-th expected call. Anything will do for a value that starts with $."""
    unused = list(calls)
    pairs = []
    for wanted in expected:
        call = next((call for call in unused if call.function == wanted.function), None)
        if call is None:
            pairs.append(Pair(wanted))
            continue
        unused.remove(call)
        wrong = (
            _difference(key, wanted, call)
            for key, value in wanted.args.items()
            if key not in call.args or not (str(value).startswith("$") or is_identical(value, call.args[key]))
        )
        pairs.append(Pair(wanted, call, tuple(wrong)))
    return pairs


def by_best_match(expected: Sequence[ExpectedCall], calls: Sequence[Call]) -> list[Pair]:
    """As many whole matches as can be had, then as many right arguments, then the earliest calls."""
    if all(call.start is not None for call in calls):
        calls = sorted(calls, key=lambda call: call.start or 0.0)
    pairs = [Pair(wanted) for wanted in expected]
    partners: dict[int, int] = {}
    for function in dict.fromkeys(wanted.function for wanted in expected):  # a source's tool comes before its users'
        rows = [at for at, wanted in enumerate(expected) if wanted.function == function]
        columns = [at for at, call in enumerate(calls) if call.function == function]
        options = [[_compared(expected[row], calls, column, partners) for column in columns] for row in rows]
        for row, column in _best_assignment(options) if columns else ():
            pairs[rows[row]], partners[rows[row]] = options[row][column], columns[column]
    return pairs


def _best_assignment(options: list[list[Pair]]) -> list[tuple[int, int]]:
    if len(options) == len(options[0]) == 1:
        return [(0, 0)]
    from scipy.optimize import linear_sum_assignment

    costs = [
        [1e9 * bool(pair.wrong) + 1e6 * len(pair.wrong) + (row - column) ** 2 for column, pair in enumerate(pairs)]
        for row, pairs in enumerate(options)
    ]
    return list(zip(*(side.tolist() for side in linear_sum_assignment(costs)), strict=True))


def _compared(wanted: ExpectedCall, calls: Sequence[Call], position: int, partners: dict[int, int]) -> Pair:
    call, wrong, broken = calls[position], [], False
    for key, value in wanted.args.items():
        given = call.args.get(key)
        if reference := _REFERENCE.match(str(value)):
            if given is None or str(given).strip() in ("", "[]", "{}") or _REFERENCE.match(str(given)):
                wrong.append(f"{key} has no value from an earlier result")
            elif partners.get(int(reference[1]), position) >= position:
                wrong.append(f"{key} needs the result of a call that had not been made")
            else:
                continue
            broken = True
        elif key not in call.args or not is_equivalent(value, given):
            wrong.append(_difference(key, wanted, call))
    return Pair(wanted, call, tuple(wrong), broken)


def _difference(key: str, wanted: ExpectedCall, call: Call) -> str:
    return f"{key} is {call.args[key]!r:.80}, not {wanted.args[key]!r}" if key in call.args else f"{key} is absent"
