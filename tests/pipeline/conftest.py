from tests.harness.fixtures import *  # noqa: F403
from tests.pipeline.deployed import *  # noqa: F403
