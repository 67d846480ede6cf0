"""Any Python runs this as it starts, even Python 2. The one that it hides is run as well."""

import os
import sys

if __name__ == "sitecustomize":
    if hasattr(sys, "addaudithook") and "PAPERTUNE_JOURNAL" in os.environ:
        journal = __import__("papertune_journal")
        journal.start(os.environ["PAPERTUNE_JOURNAL"])
        journal.note("python", sys.version.split()[0])
    here, this = os.path.dirname(__file__), sys.modules.pop(__name__)  # noqa: PTH120
    sys.path[:] = [folder for folder in sys.path if folder != here]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this
