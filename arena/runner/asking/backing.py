"""What a finished debate leaves for and against its answer."""

from arena.core.quotes import words
from arena.core.trial import Quote, SavedTurn, Trial


def backing_quotes(trial: Trial, *, free_form: bool) -> list[Quote]:
    """The trial's quotes, or else those of the latest draft that gave its answer in other words."""
    drafts = (turn.quotes for turn in reversed(trial.turns) if _agree(_answer(turn), trial.answer, free_form))
    return trial.quotes or next(filter(None, drafts), [])


def standing_objections(trial: Trial, *, free_form: bool) -> list[str]:
    """Those of each critic's last review, unless it approved or the answer that it attacked was given up."""
    reviews = {turn.sender: (turn, turn.reply) for turn in trial.turns if turn.reply and "objections" in turn.reply}
    standing = []
    for review, reply in reviews.values():
        attacked = [_answer(turn) for turn in trial.turns if turn.id in review.saw and _answer(turn) is not None]
        if reply.get("decision") != "approve" and (not attacked or _agree(attacked[-1], trial.answer, free_form)):
            standing += reply["objections"]
    return list(dict.fromkeys(standing))


def _answer(turn: SavedTurn) -> object:
    return (turn.reply or {}).get("answer")


def _agree(one: object, other: object, free_form: bool) -> bool:
    """A judge seldom repeats a free answer word for word, so sharing most of the shorter one's words will do."""
    if one is None or one == other or not free_form:
        return one == other
    ours, theirs = set(words(str(one))), set(words(str(other)))
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))
