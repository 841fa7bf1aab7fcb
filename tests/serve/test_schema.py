"""schemathesis makes requests, valid and not, from the server's own OpenAPI description."""

import subprocess
import sys

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


def test_every_answer_conforms_to_the_description(client, tmp_path):
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        str(client.base_url.join("openapi.json")),
    ]
    options = f"--checks {CHECKS} --phases examples,fuzzing --max-examples 10 --seed 1".split()
    options += ["--request-timeout", "120", "--suppress-health-check", "too_slow"]
    run = subprocess.run([*command, *options], capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "passed" in run.stdout
