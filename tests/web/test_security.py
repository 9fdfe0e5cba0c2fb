import http.client
import re
from urllib.parse import urlencode, urlsplit

import psutil
import pytest

from tests.support.logs import stored_logs


@pytest.fixture
def url(serve):
    return serve()


@pytest.fixture
def send(url):
    address = urlsplit(url)

    def request(path, form=None, *, cookie=True, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        headers |= {"Cookie": f"dsh-git-{address.port}={address.query.partition('=')[2]}"} if cookie else {}
        headers |= {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
        connection.request("POST" if form else "GET", path, form and urlencode(form, doseq=True), headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response

    return request


def test_the_token_becomes_a_cookie_and_without_it_the_answer_is_401(url, send):
    admitted = send(f"/?{urlsplit(url).query}", cookie=False)

    assert (
        "SameSite=Strict" in admitted.headers["Set-Cookie"] and "HttpOnly" in admitted.headers["Set-Cookie"]
    )
    assert {
        send(path, cookie=False).status for path in ("/", "/?token=wrong", "/?token=%E4", "/static/app.js")
    } == {401}
    assert "default-src 'none'" in send("/").headers["Content-Security-Policy"]
    listening = [
        one.laddr.ip for one in psutil.net_connections() if one.laddr and one.laddr.port == urlsplit(url).port
    ]
    assert set(listening) == {"127.0.0.1"}


def test_only_our_own_forms_change_anything(repo, send):
    log = repo.session()
    csrf = re.search(r'name="csrf" value="(.*?)"', send("/").text)[1]
    ask = {"csrf": csrf, "action": "delete", "session": log.id}
    job = send("/ask", ask).headers["Location"]
    form = {"csrf": csrf, "plan": re.search(r'name="plan" value="(.*?)"', send(job).text)[1]}

    assert send("/", Host="rebound.example").status == 403
    assert send(job, form, Origin="http://127.0.0.1:1").status == 403
    assert send(job, form | {"csrf": "guess"}).status == 403
    assert "updated" in send(job, form | {"plan": "guess"}).headers["Location"]
    assert send(f"/ask?{urlencode(ask)}").status == 405
    assert send("/ask", ask | {"action": "unknown"}).status == 400
    assert send("/ask", ask | {"session": ["x"] * 20_001}).status == 413
    assert send("/?repo=unknown").status == send("/job/unknown").status == 409
    assert send("/transcript?export=../../etc/passwd.json").status == 409
    assert log.id in stored_logs(repo.home)
    assert send(job, form).status == 303 and not stored_logs(repo.home)
