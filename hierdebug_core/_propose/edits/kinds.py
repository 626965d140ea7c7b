"""A rough idea of each expression's type, from what ran and from the text."""

import ast
from collections import deque
from collections.abc import Mapping

from hierdebug_core._propose.edits.signs import NEVER, ODD_TYPE, OTHER_TYPE, SAME_TYPE, SUITS
from hierdebug_core._propose.edits.syntax import DEFINITIONS, Layout, last_name, operator_of
from hierdebug_core._source.syntax_trees import every_parameter

Kind = frozenset[str]
"""Class names. Empty if nothing is known."""

UNKNOWN: Kind = frozenset()
INTEGER = frozenset({"int"})
NUMBER = frozenset({"int", "float", "complex", "Decimal", "Fraction"})
TEXT = frozenset({"str", "bytes"})
LIST = frozenset({"list"})
SEQUENCE = TEXT | {"list", "tuple", "range", "deque", "bytearray"}
MAPPING = frozenset({"dict", "defaultdict", "OrderedDict", "Counter"})
SET = frozenset({"set", "frozenset"})
COLLECTION = SEQUENCE | MAPPING | SET
ITERABLE = COLLECTION | {"generator"}
BOOLEAN = frozenset({"bool"})
NONE = frozenset({"NoneType"})
METHODS = {
    kind.__name__: frozenset(name for name in dir(kind) if not name.startswith("_"))
    for kind in (str, bytes, list, dict, set, tuple, deque)
}
_BUILTIN = NUMBER | ITERABLE | BOOLEAN

_RESULTS = {
    name: frozenset({kind})
    for kind, names in {
        "int": "int len ord index find rfind count floor ceil",
        "float": "float sqrt",
        "str": "str repr chr bin hex oct format decode",
        "bytes": "bytes encode",
        "list": "list sorted split rsplit splitlines findall",
        "tuple": "tuple divmod partition rpartition",
        "set": "set frozenset",
        "dict": "dict",
        "range": "range",
        "generator": "map filter zip enumerate reversed keys values items",
        "bool": "bool any all isinstance hasattr callable startswith endswith isdigit isalpha "
        "isupper islower isspace isalnum",
    }.items()
    for name in names.split()
}
# These give `bytes` for `bytes`.
_OF_TEXT = frozenset(
    {"join", "lower", "upper", "strip", "lstrip", "rstrip", "replace", "title", "capitalize",
     "swapcase"}
)  # fmt: skip
_DISPLAYS: dict[type[ast.AST], str] = {
    ast.List: "list", ast.ListComp: "list", ast.Tuple: "tuple", ast.Set: "set", ast.SetComp: "set",
    ast.Dict: "dict", ast.DictComp: "dict", ast.JoinedStr: "str", ast.Compare: "bool",
    ast.GeneratorExp: "generator", ast.Lambda: "function",
}  # fmt: skip


def fit(kind: Kind, wanted: Kind) -> str:
    """The sign for an edit that needs one of the `wanted` types."""
    if not kind.isdisjoint(wanted):
        return SUITS
    if not kind - NONE:
        return "type unknown"
    return NEVER if kind - NONE <= _BUILTIN else ODD_TYPE


def agreement(one: Kind, other: Kind) -> str:
    """The sign for putting a value of one kind where the other was."""
    if not one - NONE or not other - NONE:
        return ""
    if not one.isdisjoint(other):
        return SAME_TYPE
    related = any(one & group and other & group for group in (NUMBER, ITERABLE))
    return "" if related else OTHER_TYPE


class Kinds:
    def __init__(self, layout: Layout, seen: Mapping[str, Kind]) -> None:
        self._known: dict[str, Kind] = {name: kind for name, kind in seen.items() if kind}
        if isinstance(layout.root, DEFINITIONS):
            for parameter in every_parameter(layout.root.args):
                hint = parameter.annotation
                name = last_name(hint.value if isinstance(hint, ast.Subscript) else hint).lower()
                if name in _BUILTIN:
                    self._known.setdefault(parameter.arg, frozenset({name}))
        for unit in layout.units:
            for node in unit.nodes:
                self._learn(node)

    def _learn(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) if kind := self.of(node.value) - NONE:
                self._known.setdefault(name, kind)
            case (
                ast.For(target=ast.Name(id=name)) | ast.comprehension(target=ast.Name(id=name))
            ) if kind := self._item_of(node.iter):
                self._known.setdefault(name, kind)

    def _item_of(self, node: ast.expr) -> Kind:
        kind = self.of(node)
        if kind == {"range"}:
            return INTEGER
        if isinstance(node, ast.Call) and last_name(node) == "split":
            return self._text_of(node)
        return kind if kind == {"str"} else UNKNOWN

    def _text_of(self, call: ast.Call) -> Kind:
        """The kind of text that a method of `str` and `bytes` works on."""
        owner = [call.func.value] if isinstance(call.func, ast.Attribute) else []
        kinds = (self.of(each) & TEXT for each in (*owner, *call.args[:1]))
        return next(filter(None, kinds), frozenset({"str"}))

    def named(self, name: str) -> Kind:
        return self._known.get(name, UNKNOWN)

    def of(self, node: ast.AST) -> Kind:
        match node:
            case ast.Name():
                return self.named(node.id)
            case ast.Attribute(value=ast.Name(id=owner)):
                return self.named(f"{owner}.{node.attr}")
            case ast.Constant():
                return frozenset({type(node.value).__name__})
            case ast.Call(func=ast.Name(id="abs" | "round" | "sum" | "pow")):
                return frozenset({"int", "float"})
            case ast.Call() if last_name(node) in _OF_TEXT:
                return self._text_of(node)
            case ast.Call():
                return _RESULTS.get(last_name(node), UNKNOWN)
            case ast.UnaryOp():
                return BOOLEAN if isinstance(node.op, ast.Not) else self.of(node.operand)
            case ast.BinOp():
                return self._of_operation(node)
            case ast.BoolOp():
                return self.of(node.values[-1])
            case ast.IfExp():
                return self.of(node.body) | self.of(node.orelse)
            case ast.Subscript(slice=ast.Slice()):
                return self.of(node.value)
            case ast.Subscript():
                return self._item_of(node.value)
        return frozenset({_DISPLAYS[type(node)]}) if type(node) in _DISPLAYS else UNKNOWN

    def _of_operation(self, node: ast.BinOp) -> Kind:
        both, operator = self.of(node.left) | self.of(node.right), operator_of(node)
        if both & COLLECTION:
            return both & COLLECTION
        if both and not both <= NUMBER | BOOLEAN:
            return UNKNOWN
        if operator == "/":
            return frozenset({"float"})
        return both or (frozenset({"int", "float"}) if operator in ("//", "**", "-") else UNKNOWN)
