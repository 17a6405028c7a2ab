"""`make test-convex`: the store tests and the features, with Convex as the store.

Usage: python -m tests.convex.run [ARGUMENTS FOR `turnspec check`]
"""

import os
import subprocess
import sys

from tests.convex.gateway import named_or_gateway
from turnspec._suite_files import SUITE


def main():
    with named_or_gateway() as deployment:
        print(f"Store: {deployment.describe()}", flush=True)
        environment = os.environ | {"CONVEX_URL": deployment.url, "CONVEX_DEPLOY_KEY": deployment.key}
        commands = (
            ["pytest", "-q", "tests/stores", "tests/convex"],
            ["turnspec", "check", "--report", "reports/convex", *sys.argv[1:]],
        )
        ended = [
            subprocess.run([sys.executable, "-m", *command], cwd=SUITE, env=environment, check=False)
            for command in commands
        ]
    return any(process.returncode for process in ended)


if __name__ == "__main__":
    sys.exit(main())
