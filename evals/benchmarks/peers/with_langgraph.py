"""The workload in LangGraph, with no checkpointer and no log."""

import asyncio
from typing import TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from shared import BASE_URL, CONCURRENCY, CRITIC, JUDGE, MODEL, REVISER, SOLVER, TASKS, Verdict, prompt

model = ChatOpenAI(model=MODEL, base_url=BASE_URL)
structured = model.with_structured_output(Verdict)


class State(TypedDict):
    task: dict
    turns: list[str]
    verdict: Verdict


def speaker(role):
    async def speak(state: State):
        reply = await model.ainvoke([("system", role), ("user", prompt(state["task"], *state["turns"]))])
        return {"turns": [*state["turns"], reply.content]}

    return speak


async def judge(state: State):
    return {"verdict": await structured.ainvoke([("system", JUDGE), ("user", prompt(state["task"], *state["turns"]))])}


steps = [("draft", speaker(SOLVER)), ("review", speaker(CRITIC)), ("revise", speaker(REVISER)), ("judge", judge)]
graph = StateGraph(State).add_sequence(steps).add_edge(START, "draft").compile()
states = asyncio.run(graph.abatch([{"task": task, "turns": []} for task in TASKS], {"max_concurrency": CONCURRENCY}))
assert all(isinstance(state["verdict"], Verdict) for state in states)
