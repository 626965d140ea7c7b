"""The server and the parts that hold its state."""

from importlib.metadata import version
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.language_server import lsp_method

from hierdebug_lsp.diagnostics import Diagnostics
from hierdebug_lsp.documents import Documents
from hierdebug_lsp.history import History
from hierdebug_lsp.options import Configuration
from hierdebug_lsp.runner import Runner
from hierdebug_lsp.views import Views
from hierdebug_lsp.window import Window


class _Protocol(LanguageServerProtocol):
    # pygls's own handler runs a command in a separate task, which `$/cancelRequest` can't cancel,
    # and does not pass on the client's progress token.
    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(  # type: ignore[override]
        self, params: types.ExecuteCommandParams
    ) -> Any:
        if params.command not in self.fm.commands:
            raise JsonRpcInvalidParams(f"hierdebug has no command {params.command}.")
        return await self.fm.commands[params.command](params)


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__(
            "hierdebug",
            version("hierdebug"),
            # Not incremental, because pygls would then mistake a form feed for a line end.
            text_document_sync_kind=types.TextDocumentSyncKind.Full,
            protocol_cls=_Protocol,
        )
        self.window = Window(self)
        self.documents = Documents(self)
        self.configuration = Configuration(self, self.window)
        self.runner = Runner()
        self.history = History()
        self.diagnostics = Diagnostics(self, self.documents, self.history)
        self.views = Views(self, self.window, self.documents, self.history)
        self.was_shut_down = False
