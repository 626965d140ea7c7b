"""The methods that MGDebugger's paper compares with, on our model and with our prompts.

Each attempt starts from the last failing program. A reply can change the body of any top-level
function, but no signature or docstring. A baseline says `fixed` once the tests that it can see
pass: it does not go through the debugger's gate.
"""
