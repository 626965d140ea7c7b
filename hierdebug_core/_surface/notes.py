"""What to show beside a line of a trace."""

from hierdebug_core._notes import describe_change as describe_change
from hierdebug_core._notes import fitted as fitted
from hierdebug_core._notes import notes_for as notes_for
