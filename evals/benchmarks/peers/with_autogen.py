"""The workload in AutoGen, with no log. The agents are called in turn, which spares it the cost of a team's runtime."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient
from shared import BASE_URL, CONCURRENCY, CRITIC, JUDGE, MODEL, SOLVER, TASKS, Verdict, prompt

client = OpenAIChatCompletionClient(model=MODEL, base_url=BASE_URL)
slots = asyncio.Semaphore(CONCURRENCY)


async def ask(agent, text):
    return (await agent.run(task=text)).messages[-1].content


async def solve(task):
    async with slots:
        solver = AssistantAgent("solver", client, system_message=SOLVER)
        critic = AssistantAgent("critic", client, system_message=CRITIC)
        judge = AssistantAgent("judge", client, system_message=JUDGE, output_content_type=Verdict)
        draft = await ask(solver, prompt(task))
        review = await ask(critic, prompt(task, draft))
        revision = await ask(solver, review)
        return await ask(judge, prompt(task, draft, review, revision))


async def main():
    verdicts = await asyncio.gather(*map(solve, TASKS))
    await client.close()
    assert all(isinstance(verdict, Verdict) for verdict in verdicts)


asyncio.run(main())
