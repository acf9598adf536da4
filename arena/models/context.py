"""Catch a prompt that outgrows the context of a server that would cut it without a word.

No tokenizer is at hand, but a prompt has at least as many tokens as words.
"""

from dataclasses import replace

from arena.core.calls import Completion, Request

# A smaller count is taken for a proxy's rough or constant figure, not for the size of a context.
SMALLEST_CONTEXT = 1024


def too_long(request: Request, context: int | None) -> Completion | None:
    """The result of a request that is not worth sending."""
    if context and (words := _words(request)) > context:
        return Completion(f"the prompt has {words:,} words, and the context {context:,} tokens", "context_overflow")
    return None


def unless_cut(completion: Completion, request: Request, context: int | None) -> Completion:
    """The completion, or an overflow at the same cost if its usage shows that the prompt was cut."""
    read = 0 if completion.usage.estimated else completion.usage.input_tokens or 0
    if context and read >= context:
        cause = f"the prompt filled the context of {context:,} tokens"
    elif read >= SMALLEST_CONTEXT and read * 5 < _characters(request) and read < 0.75 * _words(request):
        cause = f"the server read only {read:,} tokens of a prompt of {_words(request):,} words. Raise its context size"
    else:
        return completion
    return replace(completion, content=cause, finish="context_overflow")


def _characters(request: Request) -> int:
    return sum(len(message["content"]) for message in request.messages)


def _words(request: Request) -> int:
    return sum(len(message["content"].split()) for message in request.messages)
