"""`server:<name>`: an OpenAI-compatible server, called directly."""

from typing import Any

import aiohttp
from pydantic_core import from_json, to_json

from arena.core.calls import Completion, Request
from arena.core.errors import InputError
from arena.models.route import Outage, Route
from arena.models.wire import chat_body, read_failure, read_response


class Server(Route):
    def __init__(self, name: str, base_url: str | None, key: str | None) -> None:
        super().__init__(name)
        self.base_url = base_url
        self.key = key
        self._session: aiohttp.ClientSession | None = None

    def check(self) -> None:
        if not self.base_url:
            raise InputError(f"{self.name}: needs the server's address, such as --base-url http://localhost:8000/v1")

    async def complete(self, request: Request, seed: int) -> Completion:
        return await self.post(chat_body(self.name.partition(":")[2], request), request)

    async def post(self, body: dict[str, Any], request: Request) -> Completion:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                headers={"Content-Type": "application/json"}
                | ({"Authorization": f"Bearer {self.key}"} if self.key else {}),
                connector=aiohttp.TCPConnector(limit=0),
                timeout=aiohttp.ClientTimeout(),
                cookie_jar=aiohttp.DummyCookieJar(),
            )
        url = f"{self.base_url}/chat/completions"
        try:
            async with self._session.post(url, data=to_json(body), allow_redirects=False) as response:
                payload = await response.read()
        except aiohttp.ClientError as error:
            raise Outage(str(error) or type(error).__name__) from error
        if response.status != 200:
            return read_failure(self.name, response.status, payload.decode(errors="replace"))
        try:
            return read_response(from_json(payload), request)
        except (ValueError, AttributeError) as error:
            raise Outage("the response is not a chat completion") from error

    async def close(self) -> None:
        if self._session:
            await self._session.close()
