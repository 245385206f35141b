import pytest

from uav_marl.scenarios import SCENARIOS


@pytest.fixture(params=SCENARIOS)
def scenario(request):
    return request.param
