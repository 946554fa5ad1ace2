import pytest

from ranking.options import RankingOptions
from ranking.ranker import Ranker


@pytest.fixture(scope="session")
def models_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="session")
def ranker(models_dir):
    return Ranker(RankingOptions(models_dir))


@pytest.fixture(scope="session")
def cheap_ranker(models_dir):
    """With every model turned off."""
    return Ranker(RankingOptions(models_dir, "", "", "", ""))
