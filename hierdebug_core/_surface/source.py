"""Files as text, their functions, patches, and the project around them."""

from hierdebug_core._propose.model.lines import logical_lines as logical_lines
from hierdebug_core._source.functions import Function as Function
from hierdebug_core._source.functions import function_at as function_at
from hierdebug_core._source.functions import functions_in as functions_in
from hierdebug_core._source.git import top_of as top_of
from hierdebug_core._source.parsing import parse as parse
from hierdebug_core._source.patch import FileChange as FileChange
from hierdebug_core._source.patch import Patch as Patch
from hierdebug_core._source.patch import Replacement as Replacement
from hierdebug_core._source.target import line_in as line_in
from hierdebug_core._source.target import names_tests as names_tests
from hierdebug_core._source.target import resolve_target as resolve_target
from hierdebug_core._source.text import SourceFile as SourceFile
from hierdebug_core._source.text import split_lines as split_lines
from hierdebug_core._source.text import with_line_feeds as with_line_feeds
from hierdebug_core._source.workspace import Workspace as Workspace
from hierdebug_core._source.workspace import find_root as find_root
