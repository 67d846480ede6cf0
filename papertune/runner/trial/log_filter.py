"""The program behind `masking_pipe`: it copies stdin to stdout, line by line, without secrets.

Its first line of input has its settings. It closes stderr when it comes to their end mark, and
goes on for as long as any of the trial's children holds the pipe. To start quickly, it imports
nothing of papertune.
"""

import json
import os
import re
import sys

_LONGEST_LINE = 1_000_000


def copy_masked() -> None:
    settings = json.loads(sys.stdin.buffer.readline())
    pattern, names, end_mark = re.compile(settings["pattern"]), settings["names"], settings["end"]

    def write(data: bytes) -> None:
        text, has_ended, rest = data.decode(errors="surrogateescape").partition(f"{end_mark}\n")
        text = pattern.sub(lambda found: f"${names[found[0]]}", text + rest)
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()
        if has_ended:
            os.close(sys.stderr.fileno())

    held = b""
    while chunk := sys.stdin.buffer.read1():  # type: ignore[union-attr]
        held += chunk
        whole = max(held.rfind(b"\n"), held.rfind(b"\r")) + 1
        if not whole and len(held) > _LONGEST_LINE:
            whole = held.rfind(b" ") + 1 or len(held)
        write(held[:whole])
        held = held[whole:]
    write(held)


# A worker on its way out kills its direct children, and nobody would wait for one.
if __name__ == "__main__" and not os.fork():
    copy_masked()
