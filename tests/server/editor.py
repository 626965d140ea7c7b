"""An editor made of a real LSP client. It applies edits, with its own column arithmetic."""

import asyncio
import re
import sys
from pathlib import Path

import psutil
from lsprotocol import types
from pygls.uris import to_fs_path
from pytest_lsp import ClientServerConfig, client_capabilities

DEBUG = "Hierarchically debug this function"
APPLY = "Apply the verified fix"
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (result := condition()):
            await asyncio.sleep(0.02)
    return result


class Editor:
    def __init__(self, root):
        self.root = root
        self.texts = {}
        self.versions = {}
        self.edits = []
        self.prompts = []
        self.views = []
        self.keys = {}
        self.lens_refreshes = []
        self.answer = "Apply"
        self.on_prompt = self.on_edit = lambda: None
        self.accepts_edits = True

    async def start(
        self,
        *,
        options=None,
        encoding="utf-16",
        can_prompt=True,
        folders=None,
        command=None,
        views=False,
        document_changes=True,
    ):
        command = command or [sys.executable, "-m", "hierdebug_lsp", "--stdio"]
        self.client = client = await ClientServerConfig(server_command=command).start()
        self.process = psutil.Process(client._server.pid)
        self.encoding = encoding
        # lsprotocol reads any code action that has a command as a bare command.
        converter = client.protocol._converter
        converter.register_structure_hook(
            types.Command | types.CodeAction,
            lambda data, _: converter.structure(data, types.CodeAction),
        )
        client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)(lambda params: self._prompt(params))
        client.feature(types.WORKSPACE_APPLY_EDIT)(lambda params: self._apply(params.edit))

        capabilities = client_capabilities("visual-studio-code")
        capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
        capabilities.workspace.workspace_edit.document_changes = document_changes
        if views:
            capabilities.experimental = {"hierdebugViews": True}
            client.feature("hierdebug/view")(lambda view: self.views.append(view))
            for name in ("problem", "applied"):
                client.feature(f"hierdebug/{name}")(lambda news: self.client.messages.append(news))
            for name in ("progress", "finished"):
                client.feature(f"hierdebug/{name}")(lambda _: None)
            client.feature("hierdebug/key")(lambda asked: self.keys.get(asked.model, ""))
            client.feature(types.WORKSPACE_CODE_LENS_REFRESH)(
                lambda params: self.lens_refreshes.append(params)
            )
        if not can_prompt:
            capabilities.window.show_message = None
        await client.initialize_session(
            types.InitializeParams(
                capabilities=capabilities,
                initialization_options={"python": sys.executable, **(options or {})},
                workspace_folders=[
                    types.WorkspaceFolder(uri=self.uri(folder), name=folder.name)
                    for folder in folders or [self.root]
                ],
            )
        )
        if sys.platform == "win32" and sys.prefix != sys.base_prefix:
            # There, an environment's programs are launchers, and the server is the last in line.
            *_, self.process = self.process.children(recursive=True)

    async def close(self):
        if not self.client.stopped:
            await self.client.shutdown_session()
        await self.client.stop()

    def uri(self, file):
        """As VS Code spells it: `file:///c%3A/` on Windows."""
        uri = (self.root / file).as_uri()
        return re.sub(r"^file:///([A-Z]):", lambda drive: f"file:///{drive[1].lower()}%3A", uri)

    def open(self, file, text=None):
        self.texts[file] = self.text(file) if text is None else text
        self.versions[file] = 1
        item = types.TextDocumentItem(
            uri=self.uri(file), language_id="python", version=1, text=self.texts[file]
        )
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(text_document=item))

    def type(self, file, text):
        self.texts[file] = text
        self.versions[file] += 1
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                text_document=types.VersionedTextDocumentIdentifier(
                    uri=self.uri(file), version=self.versions[file]
                ),
                content_changes=[types.TextDocumentContentChangeWholeDocument(text=text)],
            )
        )

    def text(self, file):
        if file in self.texts:
            return self.texts[file]
        return (self.root / file).read_bytes().decode("utf-8-sig")

    def position(self, file, needle):
        """Of `needle`, or of the ^ in it."""
        text = self.text(file)
        offset = text.index(needle.replace("^", "")) + max(needle.find("^"), 0)
        *earlier, start = re.split(r"\r\n|\r|\n", text[:offset])
        codec, width = _CODECS[self.encoding]
        return types.Position(line=len(earlier), character=len(start.encode(codec)) // width)

    async def actions(self, file, needle, only=None):
        position = self.position(file, needle)
        actions = await self.client.text_document_code_action_async(
            types.CodeActionParams(
                text_document=types.TextDocumentIdentifier(uri=self.uri(file)),
                range=types.Range(start=position, end=position),
                context=types.CodeActionContext(diagnostics=[], only=only),
            )
        )
        return {action.title: action.command for action in actions}

    async def run(self, file, needle, title=DEBUG, *, request_id=None):
        command = (await self.actions(file, needle))[title]
        params = types.ExecuteCommandParams(command=command.command, arguments=command.arguments)
        return await self.client.protocol.send_request_async(
            types.WORKSPACE_EXECUTE_COMMAND, params, request_id
        )

    async def execute(self, command, **argument):
        params = types.ExecuteCommandParams(command=f"hierdebug.{command}", arguments=[argument])
        return await self.client.workspace_execute_command_async(params)

    async def ask(self, request, **fields):
        return await self.client.protocol.send_request_async(f"hierdebug/{request}", fields)

    async def hover(self, file, needle):
        hover = await self.client.text_document_hover_async(
            types.HoverParams(
                text_document=types.TextDocumentIdentifier(uri=self.uri(file)),
                position=self.position(file, needle),
            )
        )
        return hover.contents.value if hover else None

    def suspect_lines(self, file):
        lines = dict(enumerate(re.split(r"\r\n|\r|\n", self.text(file))))
        diagnostics = self.client.diagnostics.get(self.uri(file), [])
        return [lines.get(each.range.start.line, "").strip() for each in diagnostics]

    @property
    def result(self):
        """What VS Code's panel shows."""
        return getattr(self.views[-1], "result", None) if self.views else None

    @property
    def progress_titles(self):
        return [reports[0].title for reports in self.client.progress_reports.values()]

    @property
    def messages(self):
        return "\n".join(message.message for message in self.client.messages)

    def _prompt(self, params):
        self.prompts.append(params.message)
        self.on_prompt()
        return next((action for action in params.actions if action.title == self.answer), None)

    def _apply(self, edit):
        self.edits.append(edit)
        self.on_edit()
        if not self.accepts_edits:
            return types.ApplyWorkspaceEditResult(applied=False)
        versioned = {each.text_document.uri: each for each in edit.document_changes or ()}
        changes = edit.changes or {uri: each.edits for uri, each in versioned.items()}
        for uri, edits in changes.items():
            file = Path(to_fs_path(uri)).relative_to(self.root).as_posix()
            if versioned and versioned[uri].text_document.version != self.versions.get(file):
                # As Neovim does: it skips the edit, and says that it applied it.
                continue
            text = self.text(file)
            for each in reversed(edits):
                start, end = (
                    self._offset(text, each.range.start),
                    self._offset(text, each.range.end),
                )
                text = text[:start] + each.new_text + text[end:]
            (self.type if file in self.versions else self.open)(file, text)
        return types.ApplyWorkspaceEditResult(applied=True)

    def _offset(self, text, position):
        start = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))][position.line]
        codec, width = _CODECS[self.encoding]
        return start + len(text[start:].encode(codec)[: position.character * width].decode(codec))
