"""Tally what happened inside a config's trials, so that their transcripts need not be kept."""

from collections import Counter, defaultdict
from statistics import fmean

from arena.analysis.model import Debate, RoleSummary, Step
from arena.core.answers import answer_key
from arena.core.trial import SavedTurn, Trial


def is_right(score: float) -> bool:
    return score >= 1


def cause_of(text: str | None) -> str:
    """A cause or stop reason without the detail after its colon."""
    return (text or "unknown").partition(":")[0]


class Transcripts:
    def __init__(self) -> None:
        self.roles: dict[str, RoleSummary] = defaultdict(RoleSummary)
        self.invalid: Counter[str] = Counter()
        self.quotes: Counter[bool] = Counter()  # by whether they were verified
        self._paths: list[tuple[list[float], float]] = []  # a trial's standing score by round, and its final one
        self._kept: Counter[bool] = Counter()  # whether a speaker who was right stayed right
        self._debated = False

    def add(self, trial: Trial) -> None:
        spoken = [turn for turn in trial.turns if turn.protocol is None]
        for turn in spoken:
            role = self.roles[turn.role or turn.sender]
            role.turns += 1
            role.seconds += turn.seconds
            role.cost += turn.cost
            if turn.kind in ("decline", "denied"):
                role.drift += 1
            elif turn.invalid:
                role.invalid += 1
                self.invalid[cause_of(turn.invalid)] += 1
        quotes = [quote for turn in spoken for quote in turn.quotes] if spoken else trial.quotes
        self.quotes.update(quote.verified for quote in quotes)
        if trial.score is not None:
            self._follow([turn for turn in trial.turns if turn.parent is None], trial.score)

    def debate(self) -> Debate | None:
        """None where nobody answered after hearing another, as in a vote."""
        if not (self._debated and self._paths):
            return None
        rounds = max(len(path) for path, _ in self._paths)
        columns = [[path[min(r, len(path) - 1)] for path, _ in self._paths] for r in range(rounds)]
        columns.append([final for _, final in self._paths])
        steps = [
            Step(
                round=r if r < rounds else None,
                trials=sum(r < len(path) or r == rounds for path, _ in self._paths),
                quality=fmean(column),
                **_changes(columns[max(0, r - 1)], column),
            )
            for r, column in enumerate(columns)
        ]
        changes = _changes(columns[0], columns[-1])
        return Debate(steps=steps, challenged=self._kept.total(), abandoned=self._kept[False], **changes)

    def _follow(self, turns: list[SavedTurn], final: float) -> None:
        self._debated |= any(turn.saw for turn in turns)
        rounds: dict[int, list[tuple[object, float]]] = defaultdict(list)
        was_right: dict[str, bool] = {}
        answers: set[str] = set()
        for turn in turns:
            if turn.score is None or turn.kind == "verdict" or not turn.reply or turn.reply.get("answer") is None:
                continue
            # A pipeline's steps are all in round 0, but one that has read an answer gives no first answer.
            if turn.round or answers.isdisjoint(turn.saw):
                rounds[turn.round].append((answer_key(turn.reply["answer"]), turn.score))
            answers.add(turn.id)
            if turn.saw and was_right.get(turn.sender):
                self._kept[is_right(turn.score)] += 1
            was_right[turn.sender] = is_right(turn.score)
        if rounds:
            standing, path = _plurality(rounds[min(rounds)]), []
            for number in range(max(rounds) + 1):
                standing = _plurality(rounds[number]) if number in rounds else standing
                path.append(standing)
            self._paths.append((path, final))


def _plurality(answers: list[tuple[object, float]]) -> float:
    """The score of the commonest answer, or of the first of those that tie."""
    return Counter(answers).most_common(1)[0][0][1]


def _changes(before: list[float], after: list[float]) -> dict[str, int]:
    moves = Counter(zip(map(is_right, before), map(is_right, after), strict=True))
    return {"fixed": moves[False, True], "broken": moves[True, False]}
