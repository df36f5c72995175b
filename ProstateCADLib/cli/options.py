"""Arguments that several commands share."""

import argparse
import importlib
import math
import pkgutil
from pathlib import Path
from types import ModuleType

from ProstateCADLib.study.roles import B_VALUES, ROLES


def add_commands(parser: argparse.ArgumentParser, package: ModuleType, metavar: str) -> None:
    """Make each module of `package` a subcommand.

    A module's docstring is its help. It defines `configure(parser)`, and `run(options)` unless it has subcommands.
    """
    subparsers = parser.add_subparsers(metavar=metavar, required=True)
    for found in pkgutil.iter_modules(package.__path__):
        if found.name.startswith("_"):
            continue
        module = importlib.import_module(f"{package.__name__}.{found.name}")
        text = module.__doc__ or ""
        command = subparsers.add_parser(found.name.replace("_", "-"), help=text.partition("\n")[0], description=text)
        module.configure(command)
        if not found.ispkg:
            command.set_defaults(run=module.run)


def add_output(parser: argparse.ArgumentParser, metavar: str, what: str, *, required: bool = True) -> None:
    parser.add_argument("-o", "--output", type=Path, required=required, metavar=metavar, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier output of the same name")


def add_study(parser: argparse.ArgumentParser) -> None:
    """STUDY, and the options that override its series roles; `role_overrides` reads them back."""
    parser.add_argument("study", type=Path, metavar="STUDY", help="a DICOM folder or zip, or a folder of named volumes")
    group = parser.add_argument_group(
        "series roles",
        "SERIES is a series number, a series UID or a file; join several with commas; none for no series",
    )
    for role, meaning in ROLES.items():
        group.add_argument(f"--{role}", metavar="SERIES", help=f"use this as the {meaning}")
    group.add_argument("--b-values", metavar="B,B,...", help="the b-values of diffusion images that state none")


def role_overrides(options: argparse.Namespace) -> dict[str, str]:
    return {role: getattr(options, role) for role in (*ROLES, B_VALUES) if getattr(options, role)}


def positive_number(text: str) -> float:
    value = float(text)
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return value
