"""Argument types that several kinds of evaluation share."""

import argparse
import math


def fraction(text: str) -> float:
    value = float(text)
    if not 0 < value < 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return value


def finite_number(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"{text} is not a finite number")
    return value


def count(text: str) -> int:
    value = int(text)
    if value < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return value


def add_seed(parser: argparse.ArgumentParser) -> None:
    def seed(text: str) -> int:
        return abs(int(text))

    parser.add_argument("--seed", type=seed, default=0, metavar="N", help="of the random numbers (default: 0)")


def add_bootstrap(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bootstrap", type=int, default=2000, metavar="N", help="patient samples (default: 2000)")
    add_seed(parser)


def add_case_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--common", action="store_true", help="evaluate only the cases that are on every side")
    parser.add_argument("--workers", type=count, metavar="N", help="cases at a time (default: the cores, up to 4)")


def add_score_constants(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--constants",
        type=finite_number,
        nargs=3,
        default=[],
        metavar=("A1", "A2", "A_OMEGA"),
        help="of the lesion score (default: 14 1.25 2.7)",
    )
    parser.add_argument(
        "--scaled-weights", action="store_true", help="scale a lesion's weights to a mean of 1, so false voxels count"
    )
