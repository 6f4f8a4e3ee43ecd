import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tickgate.cli.files.source import Source, dump
from tickgate.errors import Invalid

BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000))


def load(text):
    return Source("f", text).load()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("no: 1\n007: 2\n1.10: 3\nnull: 4", {"no": 1, "007": 2, "1.10": 3, "null": 4}),
        ("[12:30, 007, +33123, 2027-03-01, 'no']", ["12:30", "007", "+33123", "2027-03-01", "no"]),
        ("[1, -2.5, 1e3, True, false, ~, !!str 1]", [1, -2.5, 1000.0, True, False, None, "1"]),
        ("a: 0 9 * * 5#2  # a comment", {"a": "0 9 * * 5#2"}),
        ("---\r\na: |\r\n  x\r\n  y\r\n---\r\n", {"a": "x\ny\n"}),
        ("a: &a {x: 1, y: 1}\nb: {y: 2, <<: *a}", {"a": {"x": 1, "y": 1}, "b": {"x": 1, "y": 2}}),
    ],
)
def test_text_is_read_as_it_was_written(text, value):
    assert load(text) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: 2\n'a': 3", "f:3: 'a' is on line 1 already"),
        ("a:\n  dry_run: no", 'f:2: no is ambiguous: write false, or "no"'),
        ("a:\n  cron: */5 * * * *", "f:2: .* starts with . or @ needs quotes"),
        ("a:\n  cron: @daily", "f:2: .* needs quotes"),
        ("a:\n\tb: 1", "f:2: .* not tabs"),
        ("a:\n  b:\xa01\n  c: 2", "f:3: .* no-break space"),
        ("a: 1\n---\nb: 2", "f:3: expected one document"),
        ("a: !!python/name:os.getcwd", "f:1: tags are not read"),
        ("a: &a [*a]", "f:1: no anchor &a"),
        ("a: 1\nb: \x00", "f:2: .*UTF-8"),
        ("a: {[1]: 2}", "f:1: expected a name"),
        pytest.param(BOMB, r"f:\d: with its aliases expanded", id="bomb"),
        pytest.param(CHAIN, "nesting at most 50", id="chain"),
        pytest.param("[" * 100 + "]" * 100, "nesting at most 50", id="deep"),
    ],
)
def test_what_is_doubtful_or_harmful_is_refused_with_its_line(text, cause):
    with pytest.raises(Invalid, match=cause):
        load(text)


TRICKY = st.sampled_from(
    ["no", "nO", "tRue", "007", "1e3", "12:30", "<<", "~", "", "1\n", "\x85", "\u202e", "é😀"]
)
TEXT = TRICKY | st.text(max_size=8)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(JSON, st.booleans())
def test_what_is_dumped_is_read_back_the_same(value, as_json):
    assert repr(load(dump({"data": value}, as_json))) == repr({"data": value})
