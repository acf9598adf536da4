"""Turn a protocol's tree of turns into a trial's flat record."""

from arena.core.trial import Quote, SavedTurn
from arena.core.turns import Turn
from arena.core.usage import FREE


def save_turns(final: Turn, trial: str) -> list[SavedTurn]:
    _, *turns = final.walk()
    ids = {turn: f"t{number}" for number, turn in enumerate(turns, 1)}
    parents = {child: ids[turn] for turn in turns for child in turn.children}
    readers: dict[Turn, dict[str, None]] = {}
    for turn in turns:
        for seen in turn.saw:
            readers.setdefault(seen, {})[turn.speaker] = None
    return [
        SavedTurn(
            id=ids[turn],
            trial=trial,
            parent=parents.get(turn),
            sender=turn.speaker,
            recipients=list(readers.get(turn, ())),
            kind=turn.kind,
            round=turn.round,
            time=turn.time,
            saw=[ids[seen] for seen in turn.saw if seen in ids],
            reply=turn.reply and turn.reply.model_dump(mode="json", exclude={"quotes"}, exclude_unset=True),
            quotes=_quotes(turn.quotes),
            invalid=turn.invalid,
            cost=FREE if turn.children else turn.usage,
            seconds=round(turn.seconds, 3),
            role=turn.role,
            model=turn.model,
            key=turn.key,
            temperature=turn.temperature,
            protocol=turn.protocol,
            stop_reason=turn.stop_reason,
        )
        for turn in turns
    ]


def supporting_quotes(final: Turn) -> list[Quote]:
    """The final reply's own quotes. A verdict has none, so it rests on those of the turns that it agrees with."""
    agreeing = (quote for turn in final.walk() if turn.position == final.position for quote in turn.quotes)
    return _quotes(final.quotes or list(dict.fromkeys(agreeing)))


def _quotes(quotes: list[tuple[str, bool]]) -> list[Quote]:
    return [Quote(text=text, verified=verified) for text, verified in quotes]
