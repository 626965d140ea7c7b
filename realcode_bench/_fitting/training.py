"""The bugs that may be learned from."""

from pathlib import Path

from realcode_bench._bugs.everyday import EverydayBug
from realcode_bench._bugs.realbugs import RealBug
from realcode_bench._bugs.sets import SETS
from realcode_bench._corpus.bug import Bug


def training_bugs() -> list[Bug | RealBug]:
    """The corpus's training split, and the reported bugs."""
    further = Path(__file__).parents[1] / "more-realbugs.jsonl"
    sources = [("corpus", None), ("realbugs", None), ("realbugs", further)]
    tasks = (task for name, path in sources for task in SETS[name].load(path)[0])
    return [task for task in tasks if isinstance(task, Bug | RealBug)]


def everyday_bugs() -> list[EverydayBug]:
    """Their training split."""
    return [task for task in SETS["everyday"].load(None)[0] if isinstance(task, EverydayBug)]
