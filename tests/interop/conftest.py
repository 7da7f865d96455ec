import pytest
from interop.browser import open_page

import qnetc.runtime  # noqa: F401  # turns telemetry off before a test imports a runtime


@pytest.fixture(scope="session")
def page():
    with open_page() as page:
        yield page
