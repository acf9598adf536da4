"""Hosted models, through litellm. Importing it takes seconds, so only a run that needs it imports this module."""

import os
from contextlib import suppress
from dataclasses import replace

from arena.core.calls import Completion, Request
from arena.core.errors import InputError
from arena.models.prices import Price
from arena.models.route import Route
from arena.models.wire import chat_body, read_failure, read_response

# Left alone, litellm fetches prices from the network and loads keys from any .env file it finds.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

import litellm
import openai

litellm.suppress_debug_info = True


class Hosted(Route):
    def __init__(self, name: str, base_url: str | None) -> None:
        super().__init__(name)
        self.base_url = base_url
        try:
            litellm.get_llm_provider(name)
        except openai.APIError as error:
            raise InputError(
                f"no model named {name!r}. Write <provider>/<model> (such as openai/gpt-4o-mini), "
                "server:<name>, local:<hub repo> or mock."
            ) from error
        self.price = _listed_price(name)

    def check(self) -> None:
        if missing := litellm.validate_environment(self.name, api_base=self.base_url)["missing_keys"]:
            raise InputError(f"{self.name}: set {' or '.join(missing)} in the environment")

    async def complete(self, request: Request, seed: int) -> Completion:
        try:
            response = await litellm.acompletion(**chat_body(self.name, request), api_base=self.base_url, max_retries=0)
        except openai.APIError as error:
            return read_failure(self.name, getattr(error, "status_code", 500), error.message)
        completion = read_response(response.model_dump(), request)
        # litellm's figure knows of cache writes and price tiers.
        if self.price and not completion.usage.estimated and (cost := response._hidden_params.get("response_cost")):
            return replace(completion, usage=replace(completion.usage, cost_usd=cost))
        return completion

    async def close(self) -> None:
        await litellm.close_litellm_async_clients()


def _listed_price(name: str) -> Price | None:
    with suppress(Exception):  # litellm raises a bare Exception for a model that it does not list
        info = litellm.get_model_info(name)
        cached = info.get("cache_read_input_token_cost")
        if info["input_cost_per_token"]:
            return Price(
                input=info["input_cost_per_token"] * 1e6,
                output=(info["output_cost_per_token"] or 0) * 1e6,
                cached=cached and cached * 1e6,
            )
    return None
