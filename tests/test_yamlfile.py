import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.core.errors import InputError
from arena.core.yamlfile import dump_yaml, parse_yaml, read_yaml

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


def test_bare_words_that_would_change_stay_text():
    words = ["Yes", "No", "on", "1.10", "007", "12:30", "2024-01-31", "1_000", "0x1F", ".inf"]
    assert parse_yaml(f"[{', '.join(words)}]", "f") == words
    assert parse_yaml("[3, -0.5, 2.0, true, null]", "f") == [3, -0.5, 2.0, True, None]


def test_a_merged_key_may_be_overridden():
    assert parse_yaml("a: &a {x: 1, y: 2}\nb: {<<: *a, x: 3}", "f")["b"] == {"x": 3, "y": 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: 2\na: 3", "line 3.*'a' appears twice"),
        ("a:\n\tb: 1", "line 2.*not tabs"),
        (LAUGHS, "aliases counted in full"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 300}]", "aliases counted in full"),
        ("[" * 100 + "]" * 100, "nested deeper"),
        ("[" * 100_000, "nest"),
        ("a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 500)), "nested deeper"),
        ("&a [*a]", "no finished anchor"),
        ("!!python/object/apply:os.getcwd []", "constructor"),
        ("!!int many", "not valid YAML"),
        ('"\\ud800"', "not valid YAML"),
    ],
    ids=lambda value: value[:12],
)
def test_faulty_or_oversized_yaml_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_yaml(text, "f")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "s.yaml").write_bytes("duty: |\r\n  Le café est fermé\r\n".encode(encoding))
    assert read_yaml(tmp_path / "s.yaml") == {"duty": "Le café est fermé\n"}


scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False, allow_infinity=False)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.recursive(scalars | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)
)
def test_what_is_written_is_read_back(data):
    assert parse_yaml(dump_yaml(data), "f") == data
