"""Scores the standard steps and the standard agent on a real model.

    python benchmarks/judgment.py MODEL [--base-url URL] [--only GROUP ...] [--half held-out]

MODEL is any name that soulmem takes, such as "anthropic/claude-sonnet-5-6". With --base-url, it is
a model on an OpenAI-compatible server. The cases are in judgment_cases/. They are model-written and
model-labelled, and plain code checks each answer. Replies are cached by request, so a second run
asks only what has changed. Exits with status 1 if a target is missed.
"""

import argparse
import asyncio
import hashlib
import json
import pickle
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from judgment_cases import CASES, Case, Result

from soulmem import (
    InvalidOutputError,
    Model,
    OpenAIModel,
    RefusalError,
    Reply,
    Request,
    SoulmemError,
    TruncatedError,
)
from soulmem.core.frozen import thaw
from soulmem.models import model_from_name

TARGETS = {
    "mental_query": 0.9,
    "decision": 0.9,
    "speech": 0.9,
    "private_thought": 0.9,
    "agent_notes": 2 / 3,
    "agent_small_talk": 1.0,
}


class CachedModel(Model):
    """Sends each request once, with fixed sampling options, and keeps the reply in a folder."""

    def __init__(self, model: Model, folder: Path, **options: Any) -> None:
        self._model, self._folder, self._options = model, folder, options
        folder.mkdir(parents=True, exist_ok=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)  # What the model supports, such as `native_tools`.

    async def complete(self, request: Request) -> Reply:
        request = replace(request, options=replace(request.options, **self._options))
        file = self._folder / self._key(request)
        if not file.exists():
            file.write_bytes(pickle.dumps(await self._model.complete(request)))
        return pickle.loads(file.read_bytes())

    def _key(self, request: Request) -> str:
        """Hash what decides the reply. Ids and timestamps differ in every run, and are left out."""
        messages = [
            (m.role.value, m.name, m.text, [(call.name, call.arguments) for call in m.tool_calls])
            for m in request.messages
        ]
        tools = [(tool.name, tool.description, tool.parameters) for tool in request.tools]
        parts = [repr(self._model), self._options, messages, tools, request.json_schema]
        return hashlib.sha256(json.dumps(thaw(parts)).encode()).hexdigest()


async def run_case(case: Case, model: Model) -> Result:
    """Run a case. A reply that cannot be used is a miss, while a failing server ends the run."""
    try:
        return await case.run(model)
    except (InvalidOutputError, RefusalError, TruncatedError) as error:
        return Result(False, f"{type(error).__name__}: {error}")


async def score(cases: list[Case], model: Model, jobs: int, verbose: bool) -> dict[str, list[bool]]:
    """Run the cases, print each miss, and return the outcomes of each group."""
    outcomes: dict[str, list[bool]] = {case.group: [] for case in cases}

    async def run_in_order(share: list[Case]) -> None:
        for case in share:
            result = await run_case(case, model)
            outcomes[case.group].append(result.passed)
            if verbose or not result.passed:
                mark = "ok  " if result.passed else "MISS"
                print(f"{mark} {case.group}: {case.name}\n     {result.answer!r}", flush=True)

    # Each job takes neighbouring cases, whose prompts start alike, so that a server's cache helps.
    ends = [len(cases) * job // max(jobs, 1) for job in range(max(jobs, 1) + 1)]
    await asyncio.gather(*(run_in_order(cases[start:end]) for start, end in pairwise(ends)))
    return outcomes


def report(outcomes: dict[str, list[bool]]) -> bool:
    """Print the scores as a table, and return whether every target is met."""
    print("\n| Group | Right | Target |\n|---|--:|--:|")
    met = True
    for group, passes in outcomes.items():
        target = TARGETS.get(group, 0)
        met &= sum(passes) / len(passes) >= target
        print(f"| {group} | {sum(passes)} of {len(passes)} | {f'{target:.0%}' if target else ''} |")
    return met


def parse_arguments() -> argparse.Namespace:
    groups = list(dict.fromkeys(case.group for case in CASES))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("model", help="the name of the model")
    add("--base-url", help="the address of an OpenAI-compatible server")
    add("--only", nargs="+", choices=groups, default=groups, metavar="GROUP", help=" ".join(groups))
    add("--half", choices=["tuning", "held-out"], help="run only that half of the cases")
    add("--temperature", type=float, default=0)
    add("--max-tokens", type=int, default=400, help="raise this for a reasoning model")
    add("--cache", type=Path, default=Path("~/.cache/soulmem-judgment"), help="a folder of replies")
    add("--jobs", type=int, default=1, help="how many requests to send at once")
    add("--verbose", action="store_true", help="print right answers too")
    return parser.parse_args()


async def main(args: argparse.Namespace) -> bool:
    url = args.base_url
    model = CachedModel(
        OpenAIModel(args.model, base_url=url) if url else model_from_name(args.model),
        args.cache.expanduser(),
        temperature=args.temperature,
        max_tokens=args.max_tokens,
    )
    cases = [case for case in CASES if case.group in args.only and args.half in (None, case.half)]
    return report(await score(cases, model, args.jobs, args.verbose))


if __name__ == "__main__":
    try:
        sys.exit(0 if asyncio.run(main(parse_arguments())) else 1)
    except SoulmemError as error:
        sys.exit(str(error))
