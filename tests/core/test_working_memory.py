import anyio
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from soulmem import ChatMemory, Memory, Usage, UsageError, WorkingMemory
from soulmem.core.working_memory import dropped_records, track_dropped
from soulmem.testing import FakeModel
from tests.support.loops import on_both_loops

REGIONS = st.sampled_from(["default", "a", "b", "c"])
NAMES = st.lists(REGIONS, max_size=4)
INDICES = st.integers(-8, 8)
RECORDS = st.builds(
    Memory,
    st.sampled_from(["system", "user", "assistant"]),
    st.text("xy", max_size=2),
    region=REGIONS,
)
SEVERAL = st.lists(RECORDS, max_size=3)
BLOCKS = ChatMemory(persona="I garden.", human="")


def region(record):
    return record.region or "default"


class AgainstAList(RuleBasedStateMachine):
    """Does everything to a working memory and to a plain list, and expects the same records."""

    def __init__(self):
        super().__init__()
        self.model = FakeModel()
        self.memory = WorkingMemory("Bobby", blocks=BLOCKS, model=self.model)
        self.plain, self.order, self.earlier = [], [], []

    def becomes(self, memory, plain, order=None):
        self.earlier.append((self.memory, self.plain))
        order = list(dict.fromkeys(self.order if order is None else order))
        listed = [record for name in order for record in plain if region(record) == name]
        self.memory, self.plain = memory, listed + [r for r in plain if region(r) not in order]

    def place_for_a_new_region(self):
        return [*map(region, self.plain), "default"].index("default")

    @rule(record=RECORDS)
    def add(self, record):
        plain, regions = self.plain.copy(), [*map(region, self.plain)]
        if record.region is None:
            plain.append(record)
        elif record.region in regions:
            plain.insert(len(plain) - regions[::-1].index(record.region), record)
        else:
            plain.insert(self.place_for_a_new_region(), record)
        self.becomes(self.memory.with_memory(record), plain)

    @rule(start=INDICES, stop=st.none() | INDICES)
    def slice(self, start, stop):
        self.becomes(self.memory.slice(start, stop), self.plain[start:stop])

    @rule(where=st.slices(8))
    def subscript(self, where):
        self.becomes(self.memory[where], self.plain[where])

    @rule(start=INDICES, count=st.integers(0, 4), new=SEVERAL)
    def splice(self, start, count, new):
        plain, at = self.plain.copy(), slice(start, None).indices(len(self.plain))[0]
        plain[at : at + count] = new
        self.becomes(self.memory.splice(start, count, *new), plain)

    @rule()
    def map(self):
        def grow(record):
            return record.replace(content=record.text + "x")

        self.becomes(self.memory.map(grow), [grow(record) for record in self.plain])

    @rule(letter=st.sampled_from("xy"))
    def filter_and_find(self, letter):
        kept = [record for record in self.plain if letter in record.text]
        assert self.memory.find(lambda record: letter in record.text) == next(iter(kept), None)
        self.becomes(self.memory.filter(lambda record: letter in record.text), kept)

    @rule(new=SEVERAL)
    def concat(self, new):
        self.becomes(self.memory + WorkingMemory("Other", new), self.plain + new)

    @rule(new=SEVERAL)
    def prepend(self, new):
        self.becomes(self.memory.prepend(new), new + self.plain)

    @rule(new=SEVERAL)
    def replace(self, new):
        self.becomes(self.memory.replace(iter(new)), new)

    @rule(name=REGIONS, new=SEVERAL)
    def with_region(self, name, new):
        regions = [*map(region, self.plain)]
        at = regions.index(name) if name in regions else self.place_for_a_new_region()
        plain = [record for record in self.plain if region(record) != name]
        plain[at:at] = [record.replace(region=name) for record in new]
        self.becomes(self.memory.with_region(name, *new), plain)

    @rule(names=NAMES, keep=st.booleans())
    def pick_regions(self, names, keep):
        pick = self.memory.with_only_regions if keep else self.memory.without_regions
        self.becomes(pick(*names), [r for r in self.plain if (region(r) in names) == keep])

    @rule(names=NAMES)
    def order_once(self, names):
        self.becomes(self.memory.order_regions(*names), self.plain, order=names)

    @rule(names=NAMES)
    def order_from_now_on(self, names):
        self.order = names
        self.becomes(self.memory.with_regional_order(*names), self.plain)

    @rule()
    def through_json(self):
        read = WorkingMemory.from_json(self.memory.to_json(), ChatMemory)
        assert read == self.memory
        self.memory = read.with_model(self.model)

    @invariant()
    def holds_the_same_records(self):
        assert list(self.memory) == self.plain
        assert [self.memory[i] for i in range(-len(self.memory), 0)] == self.plain

    @invariant()
    def carries_everything_else(self):
        memory = self.memory
        assert (memory.soul_name, memory.blocks, memory.model) == ("Bobby", BLOCKS, self.model)

    @invariant()
    def earlier_values_are_unchanged(self):
        assert all(list(memory) == plain for memory, plain in self.earlier)


TestAgainstAList = AgainstAList.TestCase
TestAgainstAList.settings = settings(deadline=None, max_examples=60, stateful_step_count=30)


def test_unchanged_records_are_shared_and_the_callers_list_is_not():
    records = [Memory("user", "hi")]
    memory = WorkingMemory("Bobby", records)
    record = records.pop()
    assert memory.with_monologue("Hm").slice(0, 1).map(lambda same: same)[0] is record
    assert memory.memories == (record,)


def test_a_monologue_is_an_assistant_record_verbatim():
    (record,) = WorkingMemory("Bobby").with_monologue(" {x} ")
    assert (record.role, record.text) == ("assistant", " {x} ")


@pytest.mark.parametrize("name", ["soul_name", "memories", "blocks", "model", "usage", "other"])
def test_no_attribute_can_be_set(name):
    with pytest.raises(AttributeError):
        setattr(WorkingMemory("Bobby"), name, ())


def test_equality_and_hash_ignore_the_model_and_usage_and_nothing_else():
    memory = WorkingMemory("Bobby", [Memory("user", "hi", metadata={"a": [1]})])
    assert len({memory, memory.with_model("local").with_usage(Usage(1, 2, 3))}) == 1
    assert memory != memory.with_blocks(BLOCKS)
    assert memory != WorkingMemory("Ada", memory)


def test_concat_takes_the_usage_of_its_left_side():
    left, right = (WorkingMemory("Bobby").with_usage(Usage(calls=n)) for n in (1, 2))
    assert (left + right).usage.calls == 1


@on_both_loops
async def test_async_map_runs_at_once_and_keeps_the_order():
    second_done = anyio.Event()

    async def shout(record):
        if record.text == "a":
            await second_done.wait()
        second_done.set()
        return record.replace(content=record.text.upper())

    memory = await WorkingMemory("Bobby", [Memory("user", t) for t in "ab"]).async_map(shout)
    assert [record.text for record in memory] == ["A", "B"]


@on_both_loops
async def test_async_map_raises_the_callers_own_error_and_cancels_the_rest():
    async def fail(record):
        if record.text == "a":
            await anyio.sleep_forever()
        raise KeyError(record.text)

    with pytest.raises(KeyError, match="b"):
        await WorkingMemory("Bobby", [Memory("user", t) for t in "ab"]).async_map(fail)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m: WorkingMemory([Memory("user", "hi")]), "A soul needs a name"),
        (lambda m: WorkingMemory("Bobby", "hi"), r'not str. Write Memory\("user", text\)'),
        (lambda m: m.with_memory({"role": "user"}), "content"),
        (lambda m: m.with_memory({"role": "user", "content": "", "mood": 1}), "in metadata="),
        (lambda m: m.map(lambda record: None), "Expected a Memory, not NoneType"),
        (lambda m: m.splice(0, -1), "Use 0 to only insert"),
        (lambda m: m.without_regions(["a"]), "region's name must be a str"),
        (lambda m: m.with_blocks({"human": "Sam"}), "must be a CoreMemory"),
        (lambda m: m.with_model(5), "is not a model. Pass a name"),
        (lambda m: m.with_model(FakeModel), r"Pass an instance: FakeModel\(...\)"),
    ],
)
def test_bad_input_names_the_cause_and_the_fix(mistake, message):
    with pytest.raises(UsageError, match=message):
        mistake(WorkingMemory("Bobby", [Memory("user", "hi")]))


@pytest.mark.parametrize("method", ["map", "filter", "find"])
def test_an_async_function_is_refused_where_it_would_not_be_awaited(method):
    async def never(record):
        return False

    with pytest.raises(UsageError, match="async_map"):
        getattr(WorkingMemory("Bobby", [Memory("user", "Hi")]), method)(never)


def test_a_tracked_memory_lists_what_was_removed_from_it_and_not_from_its_forks():
    first, second = Memory("user", "1"), Memory("user", "2")
    memory = WorkingMemory("Ada", [first])
    assert dropped_records(memory[:0]) is None
    memory = track_dropped(memory).with_memory(second)
    assert dropped_records(memory[1:][1:]) == (first, second)
    assert dropped_records(memory) == ()
    assert dropped_records(track_dropped(memory, on=False)[:0]) is None
