import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    return Figure((4, 3), dpi=50).add_subplot()
