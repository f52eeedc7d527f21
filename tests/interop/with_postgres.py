"""Runs its arguments as a command, with a throwaway PostgreSQL at STRAIT_TEST_POSTGRES."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stdout

from servers import postgres

if __name__ == "__main__":
    # The server's log would bury the end of the command's output.
    with redirect_stdout(io.StringIO()), postgres.start() as url:
        status = subprocess.call(sys.argv[1:], env=os.environ | {"STRAIT_TEST_POSTGRES": url})
    sys.exit(status)
