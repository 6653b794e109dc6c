"""The `lookdevpt` command: finds the subcommand, and turns failures into messages and exit codes."""

import argparse
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from lookdevpt import __version__
from lookdevpt.cli.signals import Stopped, catching_signals, stoppable
from lookdevpt.cli.terminal import say, show_log
from lookdevpt.errors import LookDevError

# Each is a module of this package with add_arguments(parser) and run(args), imported only when it is named.
_COMMANDS = {
    "render": "render a scene or project to a picture, a sequence or a video",
    "export": "write a scene or project as a GLB, with its edited materials",
    "mcp": "serve MCP over stdio, for clients that start their own server",
    "token": "print the MCP bearer token",
    "doctor": "say what this machine offers, and how to mend what is missing",
}
_WORKERS = ("lookdevpt-render", "lookdevpt-queue", "lookdevpt-tool", "lookdevpt-job", "lookdevpt-start")
_BENCHMARK = "play a camera path, and write each frame's times and counters"
_BENCHMARK_ONLY = ("--camera-path", "--frames", "--warmup", "--benchmark-kind", "--capture-every", "--capture-aovs")


def main(argv: Sequence[str] | None = None) -> int:
    show_log()
    with catching_signals():
        try:
            with stoppable(True):
                code = _dispatch(list(sys.argv[1:] if argv is None else argv))
        except LookDevError as error:
            say(str(error))
            code = 1
        except Stopped as stop:
            say("Stopped.")
            code = stop.exit_code
        if argv is None and (code > 128 or any(thread.name in _WORKERS for thread in threading.enumerate())):
            _exit_at_once(code)
    return code


def _exit_at_once(code: int) -> None:
    """A kernel may still be compiling or a file importing, and tearing Python down around that would crash."""
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)


def _dispatch(arguments: list[str]) -> int:
    from lookdevpt.cli.options import is_flag, parse

    if arguments and arguments[0] in _COMMANDS:
        name = arguments.pop(0)
        parser = argparse.ArgumentParser(f"lookdevpt {name}", description=_COMMANDS[name], allow_abbrev=False)
    elif "--benchmark" in arguments:
        name, parser = "benchmark", argparse.ArgumentParser("lookdevpt", description=_BENCHMARK, allow_abbrev=False)
    elif stray := [flag for flag in _BENCHMARK_ONLY if any(each.partition("=")[0] == flag for each in arguments)]:
        _main_parser().error(f"{stray[0]} needs --benchmark")
    else:
        name, parser = "viewport", _main_parser()
        if arguments and Path(arguments[0]).suffix and not is_flag(arguments[0]):
            arguments.insert(0, "--project" if arguments[0].lower().endswith(".json") else "--scene")
    command = import_module(f"lookdevpt.cli.{name}")
    command.add_arguments(parser)
    return int(command.run(parse(parser, arguments)))


def _main_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "lookdevpt",
        usage="%(prog)s [SCENE | PROJECT] [flags]\n       %(prog)s {" + ",".join(_COMMANDS) + "} ...",
        description="A look-development path tracer for people and AI agents.",
        epilog="commands (each has its own --help):\n"
        + "\n".join(f"  {name:8}{summary}" for name, summary in _COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--benchmark", action="store_true", help=f"{_BENCHMARK}; see --benchmark --help")
    parser.add_argument("--version", action="version", version=f"lookdevpt {__version__}")
    return parser
