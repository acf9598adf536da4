"""The workload in Inspect AI, which scores it and writes its log."""

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig, ResponseSchema, get_model
from inspect_ai.scorer import exact
from inspect_ai.solver import solver
from inspect_ai.util import json_schema
from shared import BASE_URL, CONCURRENCY, CRITIC, JUDGE, MODEL, OUT, REVISER, SOLVER, TASKS, Verdict, prompt

STRUCTURED = GenerateConfig(response_schema=ResponseSchema(name="Verdict", json_schema=json_schema(Verdict)))


@solver
def critique():
    async def solve(state, generate):
        async def ask(role, *turns, **options):
            user = ChatMessageUser(content="\n\n".join([state.input_text, *turns]))
            state.output = await get_model().generate([ChatMessageSystem(content=role), user], **options)
            return state.output.completion

        draft = await ask(SOLVER)
        review = await ask(CRITIC, draft)
        revision = await ask(REVISER, draft, review)
        verdict = await ask(JUDGE, draft, review, revision, config=STRUCTURED)
        state.output.completion = Verdict.model_validate_json(verdict).answer
        return state

    return solve


samples = [Sample(id=task["id"], input=prompt(task), target=task["gold"]) for task in TASKS]
[log] = inspect_ai.eval(
    inspect_ai.Task(dataset=samples, solver=critique(), scorer=exact()),
    model=f"openai/{MODEL}",
    model_base_url=BASE_URL,
    model_args={"responses_api": False},
    max_connections=CONCURRENCY,
    log_dir=OUT,
    display="none",
)
assert log.status == "success", log.error
