"""Each construct is split correctly, or stays whole with a reason."""

import sys

import pytest

from hierdebug_core._tree.blocks import decompose, decompose_as
from tests.core.tree.support import all_blocks, function_of, marked_span, refactored, run, source_of


def outline(text):
    return [
        (block.name, block.first_line, block.last_line, block.inputs, block.outputs)
        for block in all_blocks(decompose(function_of(text)))
    ]


def test_a_loop_takes_its_set_up_and_has_its_body_as_a_child():
    text = """
        def f(prices, rate):
            total = 0
            for price in prices:
                tax = price * rate
                total += price + tax
            return total
    """
    assert outline(text) == [
        ("compute_total", 2, 5, ("prices", "rate"), ("total",)),
        ("process_price", 4, 5, ("rate", "total", "price"), ("total",)),
    ]
    decomposition = decompose(function_of(text))
    assert (decomposition.inputs, decomposition.outputs) == (("prices", "rate"), ("return",))
    (outer,) = decomposition.blocks
    assert run(outer.source, "compute_total([10, 20], 0.5)") == 45
    assert run(outer.children[0].source, "process_price(0.5, 1, 10)") == 16


def test_guards_form_one_block_that_can_return():
    text = """
        def f(low, high):
            if low > high:
                raise ValueError
            if high < 0:
                return None
            return high - low
    """
    assert outline(text) == [("check_low_and_high", 2, 5, ("low", "high"), ("return",))]


def test_a_change_in_place_is_an_output():
    text = """
        def f(words, counts):
            for word in words:
                counts[word] = counts.get(word, 0) + 1
            print(counts)
    """
    assert outline(text) == [("update_counts", 2, 3, ("words", "counts"), ("counts",))]
    assert decompose(function_of(text)).outputs == ("counts",)


def test_the_branches_of_an_elif_chain_are_equals():
    branch = "        y = g(x)\n        z = g(y)\n        print(z)\n"
    text = (
        f"def f(x):\n    if x:\n{branch}    elif x is None:\n{branch}    else:\n{branch}    g(x)\n"
    )
    (block,) = decompose(function_of(text)).blocks
    assert [child.first_line for child in block.children] == [3, 7, 11]
    assert len({child.name for child in block.children}) == 3


@pytest.mark.parametrize(
    "text",
    ["def f(x):\n    return x + 1\n", "def f(x): y = x; return y\n", 'def f():\n    """Doc."""\n'],
)
def test_a_tiny_function_has_no_blocks(text):
    assert outline(text) == []


def test_no_block_is_the_whole_body():
    text = 'def f(xs):\n    """Doc."""\n    n = 0\n    for x in xs:\n        n += x\n'
    assert [block[1:3] for block in outline(text)] == [(4, 5)]


def test_a_block_never_hides_a_name_that_it_uses():
    text = "def f(xs):\n    n = len(xs)\n    total = n * compute_total\n    return total\n"
    assert outline(text)[0][0] == "compute_total_2"


def test_a_broken_function_stays_whole():
    decomposition = decompose(function_of("def f(x):\n    y = (x +\n"))
    assert decomposition.blocks == ()
    assert "syntax error" in decomposition.kept_whole[0]


def test_nesting_beyond_the_stack_stays_whole():
    terms = " + ".join(["x"] * sys.getrecursionlimit())
    decomposition = decompose(function_of(f"def f(x):\n    y = {terms}\n    return y\n"))
    assert decomposition.blocks == ()
    assert decomposition.kept_whole


def test_a_generator_is_split_around_its_yield():
    text = """
        def f(rows):
            for row in rows:
                cells = row.split()
                width = len(cells)
                yield width
    """
    decomposition = decompose(function_of(text))
    assert [block.name for block in decomposition.blocks] == ["compute_width"]
    assert decomposition.kept_whole == ("lines 3-5: a yield must stay in its generator",)


def test_a_long_function_is_split_and_behaves_the_same():
    step = "    for i in range({0}):\n        if i % 2:\n            n += i\n        n ^= {0}\n\n"
    text = "def f(n):\n" + "".join(map(step.format, range(100))) + "    return n\n"
    assert len(decompose(function_of(text)).blocks) == 100
    assert run(refactored(source_of(text)), "f(3)") == run(text, "f(3)")


# The lines to extract end in `#<`. Each case gives the block's inputs and outputs.
SAFE = {
    "early return": (
        "def f(a):\n b = a #<\n if a: #<\n  return (a), b #<\n return b",
        "a -> b return",
    ),
    "break and continue": (
        "def f(a):\n for i in range(4):\n  a += i #<\n  if i == 1: continue #<\n"
        "  if i == 2: break #<\n  a *= 2\n return a",
        "a i -> a",
    ),
    "variable assigned on one path": ("def f(a):\n b = 5\n if a: b = 1 #<\n return b", "a b -> b"),
    "try with a handler that needs nothing of it": (
        "def f(a):\n try:\n  b = 1 / a #<\n except ZeroDivisionError:\n  return 0\n return b",
        "a -> b",
    ),
    "try with finally": (
        "def f(a):\n try:\n  b = a + 1 #<\n finally:\n  a = 7\n return a, b",
        "a -> b",
    ),
    "with a file": (
        "import os\ndef f(a):\n with open(os.devnull) as file:\n  b = file.read() #<\n return b",
        "file -> file b",
    ),
    "closure over a settled variable": (
        "def f(a):\n b = a + 1\n g = lambda: b #<\n return g()",
        "b -> g",
    ),
    "global": ("n = 0\ndef f(a):\n global n\n n += a #<\n return n", "a ->"),
    "del of its own variable": ("def f(a):\n b = a #<\n c = b #<\n del b #<\n return c", "a -> c"),
    "walrus": ("def f(a):\n if (b := a + 1) > 5: a = b #<\n return a + b", "a -> a b"),
    "match": (
        "def f(a):\n match [a, 2]: #<\n  case [0, b]: pass #<\n  case b: pass #<\n return b",
        "a -> b",
    ),
    "comprehension variable": (
        "def f(a):\n i = 9\n b = [i + a for i in range(2)] #<\n return i, b",
        "a -> b",
    ),
    "recursion": ("def f(a):\n b = f(a - 1) + 1 if a else 0 #<\n return b", "a -> b"),
    "outer function's variable": (
        "def make(n):\n def f(a):\n  b = a + n #<\n  return b\n n += 1\n return f\nf = make(1)",
        "a -> b",
    ),
    "await": (
        "import asyncio\nasync def f(a):\n b = await asyncio.sleep(0, a) #<\n return b",
        "a -> b",
    ),
}


@pytest.mark.parametrize(("text", "signature"), SAFE.values(), ids=SAFE)
def test_safe_lines_are_extracted(text, signature):
    decomposition = decompose_as(function_of(text), [marked_span(text)])
    (block,) = decomposition.blocks
    assert " ".join([*block.inputs, "->", *block.outputs]) == signature
    after = refactored(source_of(text), [decomposition])
    assert "_step(" in after
    assert [run(after, f"f({a})") for a in range(3)] == [run(text, f"f({a})") for a in range(3)]


UNSAFE = {
    "def f():\n b = 0\n try:\n  b = 1 #<\n  g() #<\n except E:\n  return b": "if an exception",
    "def f():\n b = 0\n with m():\n  b = 1 #<\n  g() #<\n return b": "if an exception",
    "def f(a):\n for b in a: g() #<\n return b": "may have no value at its end",
    "def f(a):\n if a: b = 1\n if a: g(b) #<\n g()": "may have no value yet",
    "def f():\n g(b)\n b = 1 #<": "also read elsewhere",
    "def f(a):\n for i in a:\n  g(lambda: i) #<": "closure shares",
    "def f(a):\n g = lambda: a\n a = 2 #<\n return g()": "closure shares",
    "def f(a):\n def g():\n  nonlocal a\n  a += 1\n h(g(), a) #<": "closure shares",
    "def o(n):\n def f():\n  nonlocal n\n  n += 1 #<": "outer function's variable",
    "def f(a):\n del a #<\n g()": "deletes `a`",
    "def f():\n for b in g:\n  try: g #<\n  except E as b: break #<\n else: b = 1\n b": "unbinds",
    "def f():\n d = TemporaryDirectory() #<\n p = d.name #<\n g(p)": "hold on to `d`",
    "def f(a):\n for i in a:\n  try: break #<\n  finally: g() #<": "through a finally",
    "def f(a):\n def g(): pass #<\n return g": "qualified name",
    "class C:\n def f(self):\n  super().f() #<\n  g()": "super()",
    "class C:\n def f(self):\n  g(self.__x) #<\n  g()": "private name `__x`",
    "class C[T]:\n def f(self):\n  g(T) #<\n  g()": "type parameter `T`",
    "def f(a):\n b = a #<\n return locals()": "locals()",
    "def f(a):\n b = a #<\n return eval('b')": "eval()",
    "def f(a):\n b = 1 #<\n return a.query('x > @b')": "query()",
    "def f(a):\n b = a #<\n return sys._getframe()": "own frame",
    "def f():\n warn('old', stacklevel=2) #<\n g()": "call stack",
    "def old():\n warn('old', stacklevel=3)\ndef f():\n old() #<\n g()": "call stack",
    "async def f(a):\n try:\n  await next(a) #<\n except StopIteration:\n  g()": "StopIteration",
    "def f():\n g() #<\n try: g()\n except* E: g()": "except*",
    "def f(a):\n if a: \\\n  g() #<\n g()": "shares a line",
    "def f(a):\n if a: g()\n elif g(): g() #<\n g()": "shares a line or a statement",
    "def f(a):\n return a\n g() #<": "never reached",
    "def f(a):\n g() #<\n g() #<": "whole function",
    "def f(a):\n if a: #<\n  g() #<\n  g()\n g()": "not whole statements",
}


@pytest.mark.parametrize(("text", "reason"), UNSAFE.items())
def test_unsafe_lines_stay_whole_with_a_reason(text, reason):
    decomposition = decompose_as(function_of(text), [marked_span(text)])
    assert decomposition.blocks == ()
    (note,) = decomposition.kept_whole
    assert note.startswith("line")
    assert reason in note


PROPOSED_FOR = """
    def f(xs):
        # Add up.
        n = 0
        for x in xs:
            y = x * x
            n += y

        n += 1
        return n
"""


def test_proposed_spans_nest_in_any_order_and_get_valid_names():
    spans = [("class", 8, 8), ("Square it!", 5, 6), ("addUp", 2, 7)]
    blocks = decompose_as(function_of(PROPOSED_FOR), spans).blocks
    assert [(b.name, b.first_line, b.last_line) for b in blocks] == [
        ("add_up", 3, 6),
        ("update_n", 8, 8),
    ]
    assert [child.name for child in blocks[0].children] == ["square_it"]


@pytest.mark.parametrize("span", [(4, 8), (3, 6), (6, 8), (0, 3), (8, 3), (-5, 10**9), (70, 80)])
def test_a_bad_proposed_span_is_dropped_and_the_rest_kept(span):
    decomposition = decompose_as(function_of(PROPOSED_FOR), [("good", 3, 6), ("bad", *span)])
    assert [block.name for block in all_blocks(decomposition)] == ["good"]
    assert len(decomposition.kept_whole) == 1


def test_a_function_that_is_too_deep_is_not_said_to_be_broken():
    function = function_of(f"def f(x):\n    return x{' + x' * 250}\n")
    assert decompose(function).kept_whole == ("lines 1-2: it is nested too deeply to analyse",)
