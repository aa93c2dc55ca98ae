"""Seeded Hypothesis, and the directory of public data sets."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "evoclust",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("evoclust")


def pytest_addoption(parser):
    parser.addoption(
        "--data-dir",
        default=os.environ.get("EVOCLUST_DATA"),
        help="directory of the public data sets (default: $EVOCLUST_DATA)",
    )


@pytest.fixture(scope="session")
def data_dir(request):
    path = request.config.getoption("--data-dir")
    if not path:
        pytest.skip("needs the public data sets: pass --data-dir or set EVOCLUST_DATA")
    return Path(path).resolve()
