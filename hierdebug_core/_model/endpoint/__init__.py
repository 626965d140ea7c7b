"""The back end for a server that is OpenAI-compatible, or nearly so.

It learns from refusals. It drops or renames an option, moves a system message into the user's,
turns to `/responses`, shrinks the context, or gives room to a model that thinks although it is
asked not to. What it has learnt lasts as long as the model's worker.
"""
