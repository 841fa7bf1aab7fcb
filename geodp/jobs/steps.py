"""A job's exports and queries: post-processing, which sees the release only."""

import json

from geodp.api.query import Query
from geodp.api.question import Question
from geodp.api.release import Release
from geodp.atomic import atomic_output
from geodp.domain.errors import GeodpError
from geodp.export.options import plan as plan_export
from geodp.export.webmap.appearance import Appearance
from geodp.jobs.file import Step


def check_step(step: Step) -> None:
    """Check a step's options, with no release."""
    if step.kind == "export":
        Appearance.from_options(plan_export(step.output, step.options)[1])
        return
    query = Query.from_options(step.options)
    if query.is_table:
        query.check_output(step.output)
    elif step.output.suffix.lower() != ".json":
        raise GeodpError(
            "The answer for a box or a circle is JSON. Name an output that ends in .json."
        )


def write_step(step: Step, release: Release) -> None:
    if step.kind == "export":
        release.export(step.output, overwrite=True, **step.options)
        return
    question = Question(Query.from_options(step.options), release)
    if question.query.is_table:
        question.write(question.answers(), step.output, overwrite=True)
    else:
        with atomic_output(step.output, overwrite=True) as draft:
            draft.write_text(json.dumps(question.estimate() | question.metadata | question.facts))
