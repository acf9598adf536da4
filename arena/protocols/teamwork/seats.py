"""Named seats: how they are introduced to each other, and what they are granted."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import WithJsonSchema

from arena.core.errors import unknown
from arena.core.roles import Role
from arena.core.spec import find_all
from arena.core.text import literal
from arena.moderator.protocol import Protocol, Seat

Right = Literal["recipients", "reads", "writes"]


def roster(seats: Mapping[str, Seat]) -> str:
    """A line for each seat. A duty is quoted, or a small model would take its "you" to mean itself."""
    return "".join(
        f"\n- {name}, who is told {literal(seat.duty.strip())}" if isinstance(seat, Role) else f"\n- {name}, a team"
        for name, seat in seats.items()
    )


def granted(host: Protocol, seat: Seat, right: Right, names: Collection[str]) -> tuple[str, ...]:
    """Those of `names` that a seat may use. Raises ValueError if a grant names something else.

    A protocol in a seat has only what all its roles have. The grants inside another protocol of the host's own
    type speak of that one's names, so they do not count here.
    """
    inner = {id(role) for nested in find_all(type(host), seat) for role in find_all(Role, nested)}
    roles = [role for role in find_all(Role, seat) if id(role) not in inner and "*" not in getattr(role, right)]
    for role in roles:
        if strays := set(getattr(role, right)).difference(names):
            what = "agent or topic" if right == "recipients" else "entry"
            raise ValueError(f"`{right}` of {role.name}: {unknown(what, min(strays), names)}")
    return tuple(name for name in names if all(name in getattr(role, right) for role in roles))


def offering(offered: tuple[str, ...], known: tuple[str, ...]) -> Any:
    """A field that offers only what is granted, yet reads any known name, so that an attempt is denied and counted."""
    return Annotated[Literal[known], WithJsonSchema({"type": "string", "enum": list(offered)})]
