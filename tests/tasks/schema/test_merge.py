import pytest

from pagemill.tasks.schema.record import RecordSchema
from tests.support.schemas import NUMBER, array, obj

SCHEMA = RecordSchema(obj(a={}, point=array(NUMBER) | {"maxItems": 2}))


@pytest.mark.parametrize(
    ("parts", "merged"),
    [
        ([None, "", " ", "first", "second"], "first"),
        ([None, 0, 5], 0),
        ([False, True], False),
        ([None, ""], ""),
        ([None, None], None),
        ([[], None], []),
        ([["x", "x"], ["y", "x"], None, ["z", "y"]], ["x", "x", "y", "z"]),
        ([[{"p": 1, "q": 2}], [{"q": 2.0, "p": 1}, {"p": True, "q": 2}]], [{"p": 1, "q": 2}, {"p": True, "q": 2}]),
        ([{"p": None, "q": [1]}, {}, {"p": "late", "q": [2], "r": 3}], {"p": "late", "q": [1, 2], "r": 3}),
        ([[1], "text", [2]], [1, 2]),
    ],
)
def test_the_rule(parts, merged):
    assert repr(SCHEMA.merge([{"a": part} for part in parts])) == repr({"a": merged})


def test_a_joined_list_keeps_to_its_limit():
    assert SCHEMA.merge([{"point": [1, 2]}, {"point": [3, 4]}]) == {"point": [1, 2]}
