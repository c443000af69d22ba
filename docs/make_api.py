"""Writes the reference in api.md from the help texts and docstrings. Run `python docs/make_api.py`."""

import dataclasses
import inspect
import re
import typing
from collections import Counter
from pathlib import Path

from typer.main import get_command

import maskspeech
from maskspeech.cli import app_with

PAGE = Path(__file__).with_name("api.md")
MARK = "<!-- make_api.py writes all below from the code. To change it, edit the help text or docstring. -->"


def option_name(option):
    return "/".join([*sorted(option.opts, key=len), *option.secondary_opts])


def option_line(option):
    kind = option.type_descriptor.annotation
    choices = "|".join(typing.get_args(kind)) if typing.get_origin(kind) is typing.Literal else ""
    value = "" if option.is_flag else f" {choices or option.metavar or ''}".rstrip()
    has_default = not option.is_flag and option.default not in (None, "")
    default = (
        f" Default: {str(option.default).removesuffix('.0')}."
        if has_default and "Default" not in option.help
        else ""
    )
    return f"- `{option_name(option)}{value}` {option.help}{default}"


def command_blocks():
    commands = get_command(app_with()).commands
    options = {
        verb: [each for each in command.params if each.param_type_name == "option" and not each.hidden]
        for verb, command in commands.items()
    }
    uses = Counter(option_line(each) for own in options.values() for each in own)
    yield "## Commands"
    yield "### Shared options"
    yield "\n".join(sorted(line for line, count in uses.items() if count > 1))
    for verb, command in commands.items():
        arguments = [
            each.metavar or each.name.upper() for each in command.params if each.param_type_name == "argument"
        ]
        shared = [f"`{option_name(each)}`" for each in options[verb] if uses[option_line(each)] > 1]
        summary = " ".join(command.help.split("\n\n")[0].split())
        yield f"### {verb}"
        yield f"`{' '.join(['maskspeech', verb, *arguments])}`. {summary}" + (
            f" Shared options: {', '.join(shared)}." if shared else ""
        )
        yield "\n".join(line for line in map(option_line, options[verb]) if uses[line] == 1)


def described(value):
    """Return the docstring's first sentence."""
    text = inspect.cleandoc(value.__doc__ or "")
    is_automatic = text.startswith(f"{value.__name__}(")  # A dataclass without one gets its signature.
    return "" if is_automatic else " ".join(re.split(r"(?<=\.)\s", text)[0].split())


def function_line(name, function):
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
    ]
    bare = signature.replace(parameters=parameters, return_annotation=signature.empty)
    return f"- `{name}{bare}` {described(function)}".rstrip()


def class_lines(name, kind):
    members = {key: value for key, value in vars(kind).items() if not key.startswith("_")}
    fields = [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    fields += [key for key, value in members.items() if isinstance(value, property)]
    attributes = ", ".join(f"`{each}`" for each in fields if not each.startswith("_"))
    yield " ".join(
        filter(None, [f"- `{name}`", described(kind), attributes and f"Attributes: {attributes}."])
    )
    yield from (
        f"  {function_line(key, value)}" for key, value in members.items() if inspect.isfunction(value)
    )


def python_lines(module, prefix=""):
    values = {prefix + name: getattr(module, name) for name in module.__all__}
    for name, value in sorted(values.items(), key=lambda pair: not inspect.isfunction(pair[1])):
        if inspect.ismodule(value):
            yield from python_lines(value, f"{name}.")
        elif inspect.isclass(value):
            yield from class_lines(name, value)
        else:
            yield function_line(name, value)


def page_text():
    blocks = ["## Python", "\n".join(python_lines(maskspeech)), *command_blocks()]
    introduction = PAGE.read_text("utf-8").partition(MARK)[0].rstrip()
    return "\n\n".join(filter(None, [introduction, MARK, *blocks])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page_text(), "utf-8")
