import pytest

from goalcrawl import Settings
from ranking.options import RankingOptions
from ranking.ranker import Ranker


@pytest.fixture(scope="session")
def models_dir():
    """The usual one, so that each graph is built once for all test processes."""
    return Settings().models_dir


@pytest.fixture(scope="session")
def ranker(models_dir):
    return Ranker(RankingOptions(models_dir))


@pytest.fixture(scope="session")
def cheap_ranker(models_dir):
    """With every model turned off."""
    return Ranker(RankingOptions(models_dir, "", "", "", ""))
