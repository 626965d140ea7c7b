"""What a failure's cause is taken to be, and the edits that follow from it."""

from dataclasses import dataclass, field

from hierdebug_core._evidence.history import Change
from hierdebug_core._propose.deduced.module import Module
from hierdebug_core._source.patch import Replacement


class Edits:
    def __init__(self) -> None:
        self.by_module: dict[Module, list[Replacement]] = {}
        self.unsure: list[str] = []
        """Places that are left alone, though they may mean the same thing."""

    def __bool__(self) -> bool:
        return bool(self.by_module)

    def add(self, module: Module, *replacements: Replacement) -> None:
        """Of two that overlap, the first stays."""
        for new in replacements:
            known = self.by_module.setdefault(module, [])
            if not any(
                new == old or (new.start < old.end and old.start < new.end) for old in known
            ):
                known.append(new)


@dataclass(frozen=True)
class Answer:
    chance: float
    description: str
    """What the edits do."""
    edits: Edits = field(default_factory=Edits)
    """Empty if only tests would have to change."""
    cause: str = ""
    """A clause such as "`a` was renamed to `b`"."""
    change: Change | None = None
    """Where git shows the cause."""
    old_name: str = ""
    """For a rename."""
    is_move: bool = False
