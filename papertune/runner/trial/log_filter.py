"""The program behind `masking_pipe`. To start quickly, it imports nothing of papertune.

Its stdin is a socket, on which each trial sends three descriptors: a pipe to read, a log to
write, and one to close once the log is up to date. It ends when that socket closes.
"""

import json
import os
import re
import signal
import socket
from io import BufferedReader, BufferedWriter

_LONGEST_LINE = 1_000_000


def serve() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=0)
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        if not os.fork():
            requests.close()
            with os.fdopen(descriptors[0], "rb") as pipe, os.fdopen(descriptors[1], "wb") as log:
                _copy_masked(pipe, log, sign=descriptors[2])
            os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def _copy_masked(pipe: BufferedReader, log: BufferedWriter, sign: int) -> None:
    """Line by line, for as long as any of the trial's children holds the pipe.

    The first line has the settings. Their end mark shows that the trial itself has ended.
    """
    settings = json.loads(pipe.readline())
    pattern, names, end_mark = re.compile(settings["pattern"]), settings["names"], settings["end"]

    def write(data: bytes) -> None:
        text, has_ended, rest = data.decode(errors="surrogateescape").partition(f"{end_mark}\n")
        text = pattern.sub(lambda found: f"${names[found[0]]}", text + rest)
        log.write(text.encode(errors="surrogateescape"))
        log.flush()
        if has_ended:
            os.close(sign)

    held = b""
    while chunk := pipe.read1():
        held += chunk
        whole = max(held.rfind(b"\n"), held.rfind(b"\r")) + 1
        if not whole and len(held) > _LONGEST_LINE:
            whole = held.rfind(b" ") + 1 or len(held)
        write(held[:whole])
        held = held[whole:]
    write(held)


# It detaches itself, because a worker on its way out kills its children.
if __name__ == "__main__" and not os.fork():
    serve()
