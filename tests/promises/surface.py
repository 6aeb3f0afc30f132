"""The public API as lines of text: names, signatures, tools, commands, flags and routes.

After adding to the API, run `python -m tests.promises.surface` to add to `surface.txt`.
"""

import importlib
import inspect
import re
import sys
from importlib.metadata import metadata
from inspect import Parameter
from pathlib import Path

import anyio
import typer.main

import soulmem
from soulmem.cli.app import app
from soulmem.server import create_app
from soulmem.soul import Blueprint
from soulmem.testing import FakeModel

SNAPSHOT = Path(__file__).with_name("surface.txt")
PACKAGES = ["", ".steps", ".testing", ".soul", ".store", ".recall", ".server", ".cluster"]
PACKAGES += [".formats", ".telemetry", ".tools", ".replay"]

# These are made for the user, so how they are made is ours to change.
_HANDED_OUT = {"CognitiveStep", "EventLog", "Mind", "ReplyStream", "Soul", "Store", "Stream"}
_HANDED_OUT |= {"Outcome", "ReplayReport", "ReplayedTurn", "Subscription", "Transition", "Turn"}
# A method or a field whose docstring starts with "Internal."
_INTERNAL = re.compile(
    r'''^    (?:async )?(?:def )?(\w+)[(:](?:(?!\n\n|""").)*"""Internal\.''', re.M | re.S
)


def current():
    return sorted({*_python(), *_tools(), *_commands(), *_routes()})


def promised():
    return SNAPSHOT.read_text(encoding="utf-8").splitlines()


def broken(old, new):
    """The lines of `old` that `new` does not honour."""
    calls = dict(_split(line) for line in new if line.endswith(")"))

    def is_honoured(line):
        name, call = _split(line) if line.endswith(")") else (None, None)
        return name in calls and _accepts(calls[name], call)

    return [line for line in set(old) - set(new) if not is_honoured(line)]


def _split(line):
    name, _, parameters = line.partition("(")
    return name, inspect.signature(eval(f"lambda {parameters[:-1]}: None"))


def _accepts(new, old):
    """Whether each call that fitted the old signature fits the new, and means the same."""
    for place, was in enumerate(old.parameters.values()):
        now = new.parameters.get(was.name)
        if now is None or now.kind not in (was.kind, Parameter.POSITIONAL_OR_KEYWORD):
            return False
        if was.kind < Parameter.KEYWORD_ONLY and list(new.parameters).index(was.name) != place:
            return False
    return _required(new) <= _required(old)


def _required(signature):
    named = (p for p in signature.parameters.values() if "VAR" not in p.kind.name)
    return {p.name for p in named if p.default is p.empty}


def _call(name, function):
    parameters = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in inspect.signature(function).parameters.values()
    ]
    awaited = " awaited" * inspect.iscoroutinefunction(function)
    return f"{name}{awaited}{inspect.Signature(parameters)}".replace("Ellipsis", "...")


def _keywords(name, names, required):
    keywords = [re.sub(r"\W", "_", n) + "=..." * (n not in required) for n in sorted(names)]
    return f"{name}({', '.join(['*', *keywords] if keywords else [])})"


def _python():
    seen = set()
    for package in PACKAGES:
        module = importlib.import_module(f"soulmem{package}")
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            yield path
            if inspect.isfunction(value) or isinstance(value, soulmem.CognitiveStep):
                yield _call(path, value)
            elif inspect.isclass(value) and value not in seen:
                seen.add(value)
                yield from _members(path, value)
    extras = set(metadata("soulmem").get_all("Provides-Extra")) - {"dev", "bench", "docs"}
    yield from (f"extra {name}" for name in extras)


def _members(path, cls):
    ours = [base for base in cls.__mro__ if _is_ours(base)]
    if issubclass(cls, Exception):
        yield from (f"{path} is {base.__name__}" for base in cls.__mro__[1:-3])
    if cls.__name__ not in _HANDED_OUT and _is_ours(cls.__init__):
        yield _call(path, cls.__init__)
    names = {n for base in ours for n in (*vars(base), *inspect.get_annotations(base))}
    names |= {
        n for base in ours for n in re.findall(r"self\.(\w+)(?: =|:)", inspect.getsource(base))
    }
    names -= {name for base in ours for name in _INTERNAL.findall(inspect.getsource(base))}
    for name in (name for name in names if not name.startswith("_")):
        member = getattr(cls, name, None)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        yield _call(f"{path}.{name}", member) if is_method else f"{path}.{name}"


def _is_ours(thing):
    return getattr(thing, "__module__", "").startswith("soulmem")


def _tools():
    """What the standard agent offers a model."""
    model = FakeModel(auto=True)
    blocks = soulmem.TaskMemory(persona="", human="")
    blocks = blocks.with_block(soulmem.Block("guarded", edits="approval"))

    async def talk():
        async with Blueprint("Ada", blocks=blocks).open(model=model) as soul:
            await soul.send("hi")

    anyio.run(talk)
    for tool in model.requests[-1].tools:
        schema = tool.parameters
        yield _keywords(f"tool {tool.name}", schema["properties"], schema.get("required", ()))


def _commands():
    for name, command in typer.main.get_command(app).commands.items():
        yield _keywords(f"command {name}", *[{p.name for p in command.params if p.required}] * 2)
        for place, parameter in enumerate(p for p in command.params if p.opts[0][0] != "-"):
            yield f"command {name} argument {place + 1} {parameter.name}"
        for parameter in command.params:
            flags = [flag for flag in parameter.opts + parameter.secondary_opts if flag[0] == "-"]
            yield from (f"command {name} {flag}" for flag in flags)
            yield from [f"command {name} ${parameter.envvar}"] if parameter.envvar else ()


def _routes():
    spec = create_app(Blueprint("Ada")).openapi()

    def resolve(schema):
        name = schema.get("$ref", "").rpartition("/")[2]
        return spec["components"]["schemas"][name] if name else schema

    def fields(schema, prefix=""):
        schema = resolve(schema)
        for inner in *schema.get("anyOf", ()), *filter(None, [schema.get("items")]):
            yield from fields(inner, prefix)
        for name, inner in schema.get("properties", {}).items():
            yield prefix + name
            yield from fields(inner, f"{prefix}{name}.")

    def body(holder):
        return resolve(holder.get("content", {}).get("application/json", {}).get("schema", {}))

    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            route = f"route {method.upper()} {re.sub('{.*?}', '{}', path)}"
            given = [p for p in operation.get("parameters", ()) if p["in"] != "path"]
            required = [p["name"] for p in given if p.get("required")]
            yield _keywords(route, [p["name"] for p in given], required)
            taken = body(operation.get("requestBody", {}))
            yield _keywords(f"{route} needs", *[taken.get("required", ())] * 2)
            yield from (f"{route} takes {field}" for field in fields(taken))
            for status, response in operation["responses"].items():
                if status.startswith("2"):
                    yield f"{route} gives {status}"
                    yield from (f"{route} gives {field}" for field in fields(body(response)))


if __name__ == "__main__":
    lines = current()
    if lost := SNAPSHOT.exists() and broken(promised(), lines):
        sys.exit("\n".join(["Released programs rely on these:", *sorted(lost)]))
    SNAPSHOT.write_text("\n".join(lines) + "\n", encoding="utf-8")
