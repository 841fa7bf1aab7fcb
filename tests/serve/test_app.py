import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import geodp
from geodp.serve.app import create_app

COUNT = "/count?bbox=-74.02,40.70,-73.97,40.76"


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("[::1]:8000", 200),
        ("192.0.2.7", 200),
        ("maps.example.ORG", 200),
        ("example.org", 400),
        ("127.0.0.1.example.org", 400),
        ("localhost.example.org:8000", 400),
    ],
)
def test_only_addresses_and_declared_names_are_answered(client, host, status):
    assert client.get("/info", headers={"Host": host}).status_code == status


def test_other_sites_may_read_only_if_invited(client, projected, serving):
    friend, allow = {"Origin": "https://example.org"}, "access-control-allow-origin"
    assert allow not in client.get("/info", headers=friend).headers
    with serving(create_app(projected, cors=["https://Example.org/"])) as inviting:
        assert inviting.get("/info", headers=friend).headers[allow] == "https://example.org"
        assert allow not in inviting.get("/info", headers={"Origin": "https://example.com"}).headers
        asks = {"Access-Control-Request-Method": "POST"}
        asks["Access-Control-Request-Headers"] = "content-type"
        assert inviting.options("/count", headers=friend | asks).status_code == 200


def test_a_cors_origin_needs_its_scheme(release):
    with pytest.raises(geodp.GeodpError, match="--cors takes a site"):
        create_app(release, cors=["example.org"])


def test_caches_keep_an_answer_until_the_release_changes(client, release, serving):
    first = client.get(COUNT)
    assert first.headers["cache-control"] == "no-cache"
    known = {"If-None-Match": first.headers["etag"]}
    assert client.get(COUNT, headers=known).status_code == 304
    assert client.get("/tiles/0/0/0.png?v=older").headers["cache-control"] == "no-cache"
    assert "etag" not in client.get("/count").headers

    def tag(**changes):
        with serving(create_app(geodp.Release(replace(release.content, **changes)))) as other:
            return other.get(COUNT).headers["etag"]

    (pooled,), profiles = release.content.estimates, release.content.profiles
    assert tag() == tag() != tag(estimates=[pooled.scaled(2)])
    assert tag() != tag(profiles=replace(profiles, shares=profiles.shares[:, ::-1]))


def test_head_gives_the_headers_of_get(client):
    head, get = client.head("/tiles/0/0/0.png"), client.get("/tiles/0/0/0.png")
    assert (head.content, int(head.headers["content-length"])) == (b"", len(get.content))


def test_info_states_the_guarantee(client, release):
    info = client.get("/info").json()
    assert (info["budget"]["epsilon"], info["slices"]) == (2, list(release.slices))
    assert "ε = 2" in info["statement"]


@pytest.mark.parametrize("page", ["/", "/docs"])
def test_pages_load_only_files_of_this_server(client, page):
    links = re.findall(r'<(?!a )\w+ [^>]*(?:src|href)="([^"]+)"', client.get(page).text)
    assert len(links) >= 3
    assert not [link for link in links if "//" in link]
    assert {client.get(link).status_code for link in links} == {200}


def test_the_page_is_compressed_and_confined(client):
    assert client.get("/assets/maplibre-gl.js").headers["content-encoding"] == "gzip"
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
    for path in ("/assets/%2e%2e%2fsite.py", "/assets/index.html", "/assets/{name}"):
        assert client.get(path).status_code == 404


def test_it_works_under_a_path(projected, serving):
    outer = FastAPI()
    outer.mount("/mounted", create_app(projected))
    with serving(outer) as client:
        assert client.get("/mounted/assets/main.js").status_code == 200
        (address,) = client.get("/mounted/tiles.json").json()["tiles"]
        assert client.get(address.format(z=0, x=0, y=0)).status_code == 200
    with serving(create_app(projected), root_path="proxied/") as client:
        assert "/proxied/tiles/" in client.get("/tiles.json").json()["tiles"][0]
        assert "/proxied/openapi.json" in client.get("/docs").text
        assert client.get("/").status_code == 200


def test_many_clients_at_once_get_the_answers_that_one_gets(client):
    paths = [
        f"/tiles/12/{x}/1539.{kind}?slices={slices}"
        for x in range(1204, 1208)
        for kind in ("png", "mvt")
        for slices in ("card", "cash", "card,cash")
    ] + [COUNT] * 8
    with ThreadPoolExecutor(32) as pool:
        together = list(pool.map(client.get, paths))
    assert all(response.is_success for response in together)
    assert [response.content for response in together] == [client.get(p).content for p in paths]


@pytest.mark.parametrize(("path", "status"), [("/nothing", 404), ("/count", 422), ("/info", 304)])
def test_only_what_exists_can_be_unchanged(client, path, status):
    answer = client.get(path, headers={"If-None-Match": client.get("/info").headers["etag"]})
    assert (answer.status_code, answer.content == b"") == (status, status == 304)


@pytest.mark.parametrize("path", ["/assets/style.css", "/tiles/0/0/0.mvt"])
def test_gzip_is_sent_only_to_clients_that_accept_it(client, path):
    accepting = ["gzip", "GZip;q=0.5", "br, gzip;q=0.001", "*"]
    for header in [*accepting, "gzip;q=0", "br, gzip ; q=0.0", "*, gzip;q=0", "*;q=0", ""]:
        answer = client.get(path, headers={"Accept-Encoding": header})
        assert ("content-encoding" in answer.headers) == (header in accepting), header


@pytest.mark.parametrize(
    ("headers", "scheme"),
    [
        ({"X-Forwarded-Proto": "https"}, "https"),
        ({"X-Forwarded-Proto": "https, http"}, "https"),
        ({"Forwarded": 'for=192.0.2.1;proto="https", for=192.0.2.2;proto=http'}, "https"),
        ({}, "http"),
    ],
)
def test_tile_addresses_have_the_scheme_of_a_proxy_on_another_machine(projected, headers, scheme):
    client = TestClient(create_app(projected, allow_hosts=["*"]), client=("192.0.2.2", 1))
    (address,) = client.get("/tiles.json", headers=headers).json()["tiles"]
    assert address.startswith(f"{scheme}://testserver/tiles/")
