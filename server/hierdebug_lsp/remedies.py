"""Turns the core's advice, which is worded for a terminal, into an editor's."""

import re
from dataclasses import dataclass

# Whole phrases rather than bare flags, which a message may also quote from the user's program.
# Each pattern has its words in an editor, and the VS Code button that goes with it.
_ADVICE = [
    ("with --python or the python setting", "in the setting hierdebug.python", "interpreter"),
    ("interpreter with --python", "interpreter in the setting hierdebug.python", "interpreter"),
    ("use --simulate", 'choose the action that ends in "(simulated)"', ""),
    ("raise --test-timeout", "raise the setting hierdebug.testTimeout", "testTimeout"),
    ("raise --budget, or name another test with --test", "raise hierdebug.budget", "budget"),
    ("the --budget ran out", "hierdebug.budget ran out", "budget"),
    (r" To check the last commit, run `[^`]*`\.", "", ""),
    (r" Give a unified diff instead, as in `[^`]*`\.", "", ""),
    (r", or give --call or --script", "", ""),
    ("larger --budget", "larger hierdebug.budget", "budget"),
    (r" \(allowConnections in an editor\)", "", ""),
    (r"--allow-connections(?= would|\.)", "hierdebug.allowConnections", "allowConnections"),
    ("--allow-write(?= would)", "hierdebug.allowWrite", "allowWrite"),
    ("--allow-command(?= would)", "hierdebug.allowCommand", "allowCommand"),
    ("raise --model-context", "raise hierdebug.modelContext", "modelContext"),
    ("lower --model-context", "lower hierdebug.modelContext", "modelContext"),
    ("raise --max-requests", "raise hierdebug.maxRequests", "maxRequests"),
    ("raise --max-tokens", "raise hierdebug.maxTokens", "maxTokens"),
    ("name one with --model", "name one in the setting hierdebug.model", "model"),
    (r"a model \(--model\)", "a model", "model"),
    ("with --model or in your editor", "in the setting hierdebug.model", "model"),
    ("use --model none", "set that to none", "model"),
    ("name their file with --test, write", "write", ""),
    (r', or say what should hold, as in --expect "f\(3\) == 6"', "", ""),
    (r" --call and --script need no test either\.", "", ""),
    (" ?If that is wrong, say what is right: --expect .*", "", ""),
]
# The extension installs models and keeps keys itself. Other editors leave that to the shell.
_ADVICE_IN_VS_CODE = [
    ("run `hierdebug model pull[^`]*`(, or name one with --model)?", "choose a model", "model"),
    ("run `hierdebug model install-runtime`", "choose the model again to install it", "model"),
    # The endpoint through which the extension lends one. Its port means nothing to the user.
    (r"http://127\.0\.0\.1:\d+/vscode/\w+/v1 failed: ", "", "model"),
    (r"http://127\.0\.0\.1:\d+/vscode/\w+/v1", "VS Code's model", "model"),
    ("Set HIERDEBUG_API_KEY to a valid one", "Enter a valid one", "key"),
    ("put the key in HIERDEBUG_API_KEY", "enter the key by itself", "model"),
    ("HIERDEBUG_API_KEY holds", "The key holds", "key"),
]
_BUTTONS = {
    "no-python": "interpreter",
    "no-pytest": "interpreter",
    "cannot-run": "interpreter",
    "bad-settings": "settings",
    "model-refused": "key",
    "internal-error": "log",
}


@dataclass(frozen=True)
class Advice:
    message: str
    buttons: list[str]


def advise(message: str, slug: str = "", *, in_vs_code: bool) -> Advice:
    buttons = [_BUTTONS.get(slug, "model" if "model" in slug else "")]
    for pattern, words, button in _ADVICE_IN_VS_CODE * in_vs_code + _ADVICE:
        for found in list(re.finditer(pattern, message, re.IGNORECASE)):
            said = words[:1].upper() + words[1:] if found[0][0].isupper() else words
            message = message.replace(found[0], said)
            buttons.append(button)
    return Advice(message, list(dict.fromkeys(filter(None, buttons))))


def before_applying(message: str) -> str:
    """The verdict on an edit, without calling anything fixed."""
    return re.sub(r"\b(Fixed and verified|Verified|Partly fixed): ", "With it, ", message, count=1)
