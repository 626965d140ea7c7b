"""One `fix` in a new process, for `measure-speed`. Prints when its steps ended, as JSON."""

import json
import sys
import time
from pathlib import Path

from hierdebug_core import Event, Explained, Request, Settings, debug


def main(python: str, budget: str, *pytest_args: str) -> None:
    seen: dict[str, object] = {}

    def note(event: Event) -> None:
        if isinstance(event, Explained):
            seen["explained"] = time.time()

    settings = Settings(python=python, model="none", budget=float(budget), pytest_args=pytest_args)
    outcome = debug(Request(folder=Path.cwd(), settings=settings), on_event=note)
    seen |= {"ended": time.time(), "status": outcome.status, "tried": outcome.stats.candidates}
    print(json.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
