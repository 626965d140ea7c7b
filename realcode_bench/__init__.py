"""The benchmarks behind `hierdebug-lsp --bench`. Nothing in this package is public.

_cli       The flags of each command.
_runs      What every benchmark shares: the run, its folder of results, and its processes.
_report    A page of figures, in the terminal and as HTML.
_bugs      The sets of programs to debug. A new set is one entry in `_bugs/sets.py`.
_corpus    Real fixes, mined from packages' releases: one of those sets.
_fitting   Fits the debugger's weights on the training bugs.
_realcode  RealCode, in which a model writes the bodies of functions.

A new kind of benchmark implements `Benchmark` from `_runs/run.py`.
"""
