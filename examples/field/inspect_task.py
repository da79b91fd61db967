"""An export as an Inspect task. It needs `stumper` on PATH, which serves each puzzle's evidence tools.

    pip install inspect-ai mcp
    inspect eval inspect_task.py -T export=/path/to/bench --model openai/gpt-5-mini
"""
import asyncio
import json
import re
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.agent import AgentSubmit, as_solver, react
from inspect_ai.dataset import Sample
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer, stderr
from inspect_ai.solver import solver
from inspect_ai.tool import mcp_server_http

PROMPT = "Find the root cause with the tools. Submit the services at fault with commas between them, or 'none'."


def rows(export, side):
    return [json.loads(line) for line in (Path(export) / side / f"{side}.jsonl").read_text("utf-8").splitlines()]


@solver
def investigate(export):
    async def solve(state, generate):
        server = await asyncio.create_subprocess_exec(
            "stumper", "evidence", export, state.sample_id, stdout=asyncio.subprocess.PIPE, limit=2**20
        )
        try:
            tools = mcp_server_http(name="evidence", url=json.loads(await server.stdout.readline())["mcp_url"])
            agent = react(prompt=PROMPT, tools=[tools], submit=AgentSubmit(answer_only=True))
            return await as_solver(agent)(state, generate)
        finally:
            if server.returncode is None:
                server.terminate()
            await server.wait()

    return solve


@scorer(metrics=[accuracy(), stderr()])
def names_every_cause():
    async def score(state, target):
        key = json.loads(target.text)
        named = set(re.findall(r"[\w.-]+", state.output.completion)) - {"none", *key["passed_over"]}
        accepted = {service for cause in key["culprits"] for service in cause}
        solved = named <= accepted and all(named & set(cause) for cause in key["culprits"])
        return Score(value=CORRECT if solved else INCORRECT, answer=state.output.completion)

    return score


@task
def stumper(export, split="test"):
    keys = {row["id"]: {name: row[name] for name in ("culprits", "passed_over")} for row in rows(export, "answers")}
    samples = [
        Sample(id=row["id"], input=json.dumps(row["symptom"]), target=json.dumps(keys[row["id"]]))
        for row in rows(export, "questions")
        if row["split"] == split and row["datapack"]
    ]
    return Task(dataset=samples, solver=investigate(export), scorer=names_every_cause(), message_limit=60)
