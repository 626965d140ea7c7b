"""Small questions about a syntax tree that `ast` does not answer."""

import ast

Parents = dict[ast.AST, ast.AST]


def parents_in(root: ast.AST) -> Parents:
    return {child: node for node in ast.walk(root) for child in ast.iter_child_nodes(node)}


def top_line(statement: ast.stmt) -> int:
    """The line of its first decorator, or else its own."""
    decorators: list[ast.expr] = getattr(statement, "decorator_list", [])
    return decorators[0].lineno if decorators else statement.lineno


def bound_name(alias: ast.alias) -> str:
    """`a` for `import a.b`, and `c` for `import a.b as c`."""
    return alias.asname or alias.name.partition(".")[0]


def every_parameter(arguments: ast.arguments) -> list[ast.arg]:
    """In the order in which they are written."""
    every = (
        *arguments.posonlyargs,
        *arguments.args,
        arguments.vararg,
        *arguments.kwonlyargs,
        arguments.kwarg,
    )
    return [parameter for parameter in every if parameter]
