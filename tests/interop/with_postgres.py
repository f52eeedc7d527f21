"""Runs its arguments as a command, with a throwaway PostgreSQL at STRAIT_TEST_POSTGRES."""

import os
import subprocess
import sys

from servers import postgres

if __name__ == "__main__":
    with postgres.start() as url:
        status = subprocess.call(sys.argv[1:], env=os.environ | {"STRAIT_TEST_POSTGRES": url})
    sys.exit(status)
