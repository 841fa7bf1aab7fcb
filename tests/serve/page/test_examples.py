"""What /docs fills in for a visitor to try."""

import numpy as np
import pytest

from geodp.serve.app import create_app


@pytest.mark.parametrize("name", ["city", "projected", "flows", "world"])
def test_every_example_works_and_finds_points(request, serving, name):
    with serving(create_app(request.getfixturevalue(name))) as client:
        for path, operations in client.get("/openapi.json").json()["paths"].items():
            for method, operation in operations.items():
                given = {"path": {}, "query": {}}
                for each in operation.get("parameters", ()):
                    if each["required"] or "example" in each:
                        given[each["in"]][each["name"]] = each["example"]
                body = operation.get("requestBody")
                answer = client.request(
                    method,
                    path.format(**given["path"]),
                    params=given["query"],
                    json=body and body["content"]["application/json"]["example"],
                )
                assert answer.status_code == 200, (path, answer.text)
                assert not path.startswith("/count") or np.sum(answer.json()["count"]) > 10, path
