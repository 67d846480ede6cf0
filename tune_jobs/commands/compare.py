"""papertune compare RUN RUN... --out DIR"""

from collections.abc import Sequence

import tyro

from papertune.compare import compare


def main(arguments: Sequence[str], program: str) -> None:
    tyro.cli(compare, args=arguments, prog=program)
