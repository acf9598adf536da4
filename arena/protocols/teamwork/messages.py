"""A network's messages, and the record of who has been sent what and who waits for whom."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Literal

from pydantic import Field, create_model
from pydantic.json_schema import SkipJsonSchema

from arena.core.turns import Turn
from arena.protocols.teamwork.seats import offering
from arena.protocols.teamwork.work import Work

USER = "user"
NOBODY = "nobody"


class Message(Work):
    """`sender` and `ttl` are set at dispatch, so no agent can pose as another or keep a message alive."""

    kind = "message"
    remarks = ("quotes", "text")

    quotes: list[str] = Field([], description="exact words from the material")
    sender: SkipJsonSchema[str | None] = None
    text: str = Field(description="what you found, or what you need")
    type: Literal["task", "result", "feedback", "help"] = Field(description="task, result, feedback or help")
    to: str
    ttl: SkipJsonSchema[int | None] = None


@cache
def message_to(offered: tuple[str, ...], known: tuple[str, ...]) -> type[Message]:
    to = offering((*offered, NOBODY), (*known, NOBODY))
    return create_model("Message", __base__=Message, to=(to, Field(description=" or ".join((*offered, NOBODY)))))


class Mail:
    def __init__(self, first_readers: Iterable[str]) -> None:
        self.seen: dict[str, list[Turn]] = defaultdict(list)  # what each agent sent and was sent
        self._unread = set(first_readers)
        self._asked_by_user = [(USER, name) for name in self._unread]
        self._waits: dict[tuple[str, str], bool] = {}  # by who waits and for whom: whether the request was read

    def collect(self) -> set[str]:
        """The agents who have new mail, which now counts as read."""
        readers, self._unread = self._unread, set()
        self._waits = dict.fromkeys(self._waits, True)
        return readers

    def send(self, turn: Turn, message: Message, recipients: Iterable[str]) -> None:
        """A task or a call for help makes its sender wait, until the recipient sends it a result or feedback."""
        self.seen[turn.speaker].append(turn)
        for name in dict.fromkeys(name for name in recipients if name != turn.speaker):
            self.seen[name].append(turn)
            self._unread.add(name)
            if message.type in ("task", "help"):
                self._waits.setdefault((turn.speaker, name), False)
            else:
                self._waits.pop((name, turn.speaker), None)

    def stall(self) -> str | None:
        """Why the agents cannot go on. A circle is a deadlock once each in it has read its request and not replied."""
        order: TopologicalSorter[str] = TopologicalSorter()
        for (waiter, awaited), read in self._waits.items():
            if read:
                order.add(awaited, waiter)
        try:
            order.prepare()
        except CycleError as error:
            return f"deadlock: {_waited(pairwise(error.args[1]))}"
        return None if self._unread else f"silence: {self.waiting()}"

    def waiting(self) -> str:
        return _waited(self._waits or self._asked_by_user)


def _waited(pairs: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{waiter} waited for {awaited}" for waiter, awaited in sorted(pairs))
