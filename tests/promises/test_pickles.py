"""What users pickled with a release loads, whole, in every later one."""

import dataclasses
import importlib
import inspect
import json
import pickle

import pytest

from soulmem import CognitiveStep, InstructorModel, LocalModel, StepLimitError
from soulmem.soul import Blueprint
from soulmem.steps import StripPrefix
from soulmem.store import OpenAIEmbedder
from soulmem.testing import FakeClock, FakeModel
from tests.promises import pickles, specimen, surface

RELEASES = sorted(file.parent for file in specimen.HERE.glob("format-*/values.pickle"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
def loaded(folder):
    return pickle.loads((folder / "values.pickle").read_bytes())


def test_values_equal_those_made_now(loaded):
    built = pickles.built()
    assert [value for value in loaded["built"] if value not in built] == []


def test_values_from_a_store_keep_every_field(folder, loaded):
    expected = json.loads((folder / "values.expected.json").read_bytes())
    found = specimen.plain(pickles.readable(loaded["stored"]))
    assert specimen.known_to(expected, found) == expected


def test_fields_added_since_the_release_are_set(loaded):
    for value in [*loaded["built"], *loaded["stored"]]:
        again = pickle.loads(pickle.dumps(value))  # Reads every field, at any depth.
        assert repr(again) == repr(value)


def test_classes_and_functions_are_the_public_ones(loaded):
    packages = [importlib.import_module(f"soulmem{name}") for name in surface.PACKAGES]
    public = [getattr(package, name) for package in packages for name in package.__all__]
    named = [v for v in loaded["others"] if inspect.isclass(v) or inspect.isfunction(v)]
    assert named
    assert [each for each in named if not any(each is other for other in public)] == []


def test_errors_and_models_keep_their_contents(loaded):
    by_type = {type(value): value for value in loaded["others"]}
    assert {str(v) for v in loaded["others"] if isinstance(v, Exception)} == {"It failed."}
    assert by_type[StepLimitError].memory[0].text == "Hi"
    assert by_type[LocalModel].name == "HuggingFaceTB/SmolLM2-135M-Instruct"
    assert repr(by_type[InstructorModel]) == "InstructorModel('anthropic/claude-haiku-4-5')"
    assert "127.0.0.1:9" in repr(by_type[OpenAIEmbedder])


async def test_a_blueprint_and_its_fakes_still_run(loaded):
    by_type = {type(value): value for value in loaded["others"]}
    model, clock = by_type[FakeModel], by_type[FakeClock]
    async with by_type[Blueprint].open(model=model, clock=clock) as soul:
        assert (await soul.send("Hi")).text == "Hello."
        memory = soul.memory
    _, text = await by_type[CognitiveStep].with_options(model=FakeModel(["Bye."]))(memory)
    assert text == "Bye."
    strip = by_type[StripPrefix]
    assert strip.feed("Ada said: Hello there") + strip.flush() == "Hello there"


def test_the_pickles_hold_every_public_dataclass(loaded):
    values = [value for group in loaded.values() for value in group]
    classes = {v for v in values if inspect.isclass(v) and dataclasses.is_dataclass(v)}
    assert classes - {type(value) for value in values} == set()
