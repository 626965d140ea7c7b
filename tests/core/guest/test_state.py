"""What one job leaves in the project's containers is put back before the next."""

import copy
from collections import Counter, OrderedDict
from dataclasses import dataclass

import pytest

from hierdebug_core._guest.project.files import Files
from hierdebug_core._guest.project.state import ProjectState
from hierdebug_core._protocol.requests import Layout


@dataclass
class Account:
    balance: int


def rename(mapping):
    mapping["new"] = mapping.pop("old")


@pytest.mark.parametrize(
    "container, change",
    [
        ({"old": True}, rename),
        (Counter(old=1), rename),
        (OrderedDict(a=1, b=1), lambda ordered: ordered.move_to_end("a")),
        (vars(Account(1)), lambda attributes: attributes.update(balance=2)),
        ([{"old": 1}, {}], lambda pair: pair[1].update(old=pair[0].pop("old"))),
    ],
    ids=["key", "key of a subclass", "order", "attribute", "moved item"],
)
def test_a_change_that_keeps_the_size_is_undone(tmp_path, container, change):
    before = copy.deepcopy(container)
    state = ProjectState(Files(Layout(str(tmp_path), (), (), ())), [container])
    change(container)
    state.restore()
    assert container == before
