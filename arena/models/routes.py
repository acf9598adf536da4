"""Choose a route from a model's name. Each is imported only when it is used."""

import os

from arena.models.route import Route


def is_hosted(name: str) -> bool:
    return name != "mock" and not name.startswith(("local:", "server:"))


def open_route(name: str, base_url: str | None) -> Route:
    if name == "mock":
        from arena.models.mock import Mock

        return Mock(name)
    if name.startswith("local:"):
        from arena.models.local.engine import Embedded

        return Embedded(name)
    if name.startswith("server:"):
        from arena.models.server import Server

        return Server(name, base_url, os.environ.get("ARENA_SERVER_KEY"))
    from arena.models.hosted import Hosted

    return Hosted(name, base_url)
