import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def _kernel_cache(pytestconfig):
    """Kept from run to run, but apart from the user's own. Commands that the tests start inherit it."""
    os.environ["CHANNELRAY_CACHE"] = str(pytestconfig.cache.mkdir("kernels"))
