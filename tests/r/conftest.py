import os

import pytest

from pyfrechet.r import bridge


@pytest.fixture
def needs_r():
    """Skip unless R has these packages. With PYFRECHET_REQUIRE_R=1 only frechet may be absent."""

    def need(*packages):
        for group in [x for x in packages if x != "frechet"], packages:
            try:
                bridge.require(*group)
            except bridge.RUnavailableError as error:
                required = os.environ.get("PYFRECHET_REQUIRE_R") == "1" and "frechet" not in group
                (pytest.fail if required else pytest.skip)(str(error))

    return need
