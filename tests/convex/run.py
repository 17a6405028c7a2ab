"""`make test-convex`: the store tests and the features, with Convex as the store.

Usage: python -m tests.convex.run [ARGUMENTS FOR `turnspec check`]
"""

import asyncio
import os
import subprocess
import sys
from uuid import uuid4

from tests.convex.gateway import named_or_gateway
from turnspec.common.suite_files import SUITE
from turnspec.pipeline._stores.base import StoreError
from turnspec.pipeline._stores.convex import ConvexStore


def require_usable(deployment):
    """A wrong URL or key is one message, not a hundred failed tests."""
    namespace = f"turnspec-test-{uuid4().hex}"
    try:
        asyncio.run(ConvexStore(deployment.url, deployment.key, namespace=namespace).check())
    except StoreError as error:
        sys.exit(str(error))
    deployment.remove(namespace)


def main():
    with named_or_gateway() as deployment:
        require_usable(deployment)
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
