import re
import shlex

import pytest
from typer.main import get_command

from periclust.cli import app

COMMANDS = get_command(app).commands


@pytest.fixture
def help_of(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def help_of(name):
        status, out, _ = run(name, "--help")
        assert status == 0
        assert max(map(len, out.splitlines())) <= 80
        return out

    return help_of


def sections_of(text):
    return dict(re.findall(r"(?m)^(\S.*):\n((?:  .*\n)+)", text))


def test_commands_are_grouped_and_their_summaries_whole(help_of):
    sections = sections_of(help_of(""))
    del sections["Options"]
    rows = [line.split(None, 1) for text in sections.values() for line in text.splitlines()]
    assert len(sections) > 3
    assert rows == [[name, command.help.splitlines()[0]] for name, command in COMMANDS.items()]


@pytest.mark.parametrize("name", COMMANDS)
def test_an_example_and_the_main_options_come_first(help_of, name):
    text = help_of(name)
    assert f"periclust {name} " in text.partition("Example")[2].partition("Main options:")[0]
    sections = sections_of(text)
    sections.pop("Arguments", None)
    assert next(iter(sections)) == "Main options"
    terms = re.findall(r"(?m)^  (-[\w-]+(?:(?:,| /) -\S+)?)", "".join(sections.values()))
    options = [own for own in COMMANDS[name].params if own.param_type_name == "option"]
    flags = [flag for own in options for flag in own.opts + own.secondary_opts]
    assert sorted(re.split(", | / ", ", ".join(terms))) == sorted([*flags, "-h", "--help"])


@pytest.mark.parametrize("name", COMMANDS)
def test_examples_use_options_that_exist(help_of, name):
    examples = re.findall(r"(?m)^    periclust (.*)", help_of(name).replace("\\\n", ""))
    assert examples
    for command, *arguments in map(shlex.split, examples):
        COMMANDS[command].make_context(command, arguments)


def test_brackets_are_not_taken_for_markup(help_of):
    text = help_of("dbscan")
    assert "--vector X,Y[,Z][:open]" in text
    assert "[required]" in text
    assert "\\[" not in text
