"""Variables of one name are told apart, so that none shows another's values."""

from gbetui.debug.records import VariableView
from gbetui.model.values import named_apart


def test_the_innermost_variable_keeps_the_name():
    visible = [("fetch", "i"), ("fetch", "i"), ("blur", "n"), ("blur", "i"), ("blur", "i")]
    variables = [VariableView(name, "int", None, function=owner) for owner, name in visible]
    names = [each.name for each in named_apart(variables)]
    assert names == ["outer:i", "i", "n", "outer:blur:i", "blur:i"]
