import pytest

from goalcrawl import BadRequest
from tests.support.manual import ANSWER, ANSWER_PATH, GOAL
from workers.models.requests import CrawlRequest, FetchRequest, QueryRequest, stored_request


@pytest.mark.parametrize(
    ("request_", "key"),
    [
        (CrawlRequest(url="example.org", goal="Port?"), "759de1a640d9b956"),
        (FetchRequest(urls="example.org", goal="Port?"), "f80a3de464af28d5"),
        (QueryRequest(goal="Port?"), "06a06daedc7f6628"),
    ],
)
def test_only_hints_that_are_given_change_a_stored_key(request_, key):
    plain = request_.model_dump(mode="json")
    assert stored_request(plain | {"expect": " ", "questions": []}).key.startswith(key)
    for hint in ({"expect": "It is 80."}, {"questions": "Which port?"}):
        hinted = stored_request(plain | hint)
        assert not hinted.key.startswith(key)
        assert stored_request(hinted.model_dump(mode="json")) == hinted


def test_hints_need_a_goal(client, docs):
    with pytest.raises(BadRequest, match="Give the goal too"):
        client.fetch([docs.url()], expect="It is 80.")


def test_hints_reach_the_ranking(client, docs):
    url = docs.url(ANSWER_PATH)
    assert ANSWER in client.fetch([url], "How long have I got?", expect=ANSWER).passages[0].text
    assert client.fetch([url], GOAL).verdict == "answered"
    assert client.query(GOAL, questions=[GOAL, "How do I bake sourdough bread?"]).verdict == "uncertain"
