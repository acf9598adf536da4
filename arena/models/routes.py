"""Choose a route from a model's name. Each is imported only when it is used."""

import os
from urllib.parse import urlsplit

from arena.core.errors import InputError
from arena.models.route import Route


def is_local(name: str) -> bool:
    return name.startswith("local:")


def is_hosted(name: str) -> bool:
    return name != "mock" and not is_local(name) and not name.startswith("server:")


def sends_key(route: Route) -> bool:
    """Whether the route's base URL could get a provider's key, or take ARENA_SERVER_KEY off this machine."""
    here = urlsplit(route.base_url or "").hostname in ("localhost", "127.0.0.1", "::1")
    return is_hosted(route.name) or (bool(os.environ.get("ARENA_SERVER_KEY")) and not here)


def open_route(name: str, base_url: str | None, context: int | None = None) -> Route:
    try:
        _ = urlsplit(base_url or "").port
    except ValueError:
        raise InputError(f"{name}: the base URL's port is not a number from 0 to 65535") from None
    if name == "mock":
        from arena.models.mock import Mock

        return Mock(name)
    if is_local(name):
        from arena.models.local.engine import Embedded

        return Embedded(name)
    if name.startswith("server:"):
        from arena.models.server import Server

        return Server(name, base_url, os.environ.get("ARENA_SERVER_KEY"))
    from arena.models.hosted import Hosted

    return Hosted(name, base_url, context)
