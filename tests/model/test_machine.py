"""The service against an independent model of the rules. docs/architecture/testing.md says how to run it longer."""

import ast
import os
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.errors import FlakyStrategyDefinition
from hypothesis.stateful import run_state_machine_as_test

from app.commands.jobs import document_jobs
from app.workers.supervisor import Workers
from tests.model.machine import Approvals
from tests.model.moves import WEIGHTS

STORIES = int(os.environ.get("ATTESTARY_TEST_MODEL_STORIES", "4"))
SEED = int(os.environ.get("ATTESTARY_TEST_MODEL_SEED", "1"))
STEPS = 175

# Waiting is no request, so nothing can refuse it.
COMMANDS = {command.__name__ for command in WEIGHTS} - {"wait"}
COMMANDS |= {"replay", "an item of bulk_approve", "an item of bulk_reject"}
DEEP_STATES = {
    "a run approved by people in several steps": lambda run: run.mode == "STANDARD" and len(run.steps) > 1,
    "an override by one operator": lambda run: run.mode == "EMERGENCY_OVERRIDE" and len(run.override.operators) == 1,
    "an override by two operators": lambda run: run.mode == "EMERGENCY_OVERRIDE" and len(run.override.operators) == 2,
    "a final rejection": lambda run: run.document.final,
    "a third run of one document": lambda run: len(run.document.runs) > 2,
    "a resubmission after a rejection": lambda run: run.state == "REJECTED" and run is not run.document.run,
    "a migration to another policy": lambda run: (
        run.version_no == run.document.version_no and run.policy is not run.document.run.policy
    ),
    "a delegate's decision": lambda run: any(task.decided_by not in (None, task.holder) for task in run.tasks),
    "an added approver's decision": lambda run: any(task.added and task.decided_by for task in run.tasks),
    "a decision on a reassigned task": lambda run: any(task.handed_over and task.decided_by for task in run.tasks),
    "an escalation": lambda run: any(step.fired for step in run.steps),
}


class Rig:
    """What the stories share: the deployment, and the tally of what they have done."""

    def __init__(self, deployment, connection, db, worker_db):
        self.deployment, self.connection, self.db, self.seed = deployment, connection, db, SEED
        self.workers = Workers(worker_db, kafka=None, handlers=document_jobs())
        self.story, self.succeeded, self.refused, self.reached = [], Counter(), Counter(), Counter()
        self.seen, self.stories_told = Counter(), 0

    def wait(self, seconds, timers):
        self.deployment.clock.advance(seconds=seconds)
        if timers:
            self.workers.drain()

    def count(self, name, refused):
        (self.refused if refused else self.succeeded)[name] += 1

    def note_what_was_reached(self, world):
        self.reached.update(name for name, holds in DEEP_STATES.items() if any(map(holds, world.runs)))


@pytest.fixture
def rig(own_deployment):
    with (
        own_deployment.connect() as connection,
        own_deployment.database() as db,
        own_deployment.database("worker") as worker_db,
    ):
        yield Rig(own_deployment, connection, db, worker_db)


@pytest.mark.timeout(120 * STORIES)
def test_the_service_does_what_the_model_of_the_rules_predicts(rig, capsys):
    # No shrinking: each try would tell a whole story to a new tenant. A failure prints its story instead.
    chosen = settings(
        max_examples=STORIES,
        stateful_step_count=STEPS,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    try:
        run_state_machine_as_test(seed(SEED)(lambda: Approvals(rig)), settings=chosen, _min_steps=STEPS)
    except Exception as failure:
        # The steering learns from earlier stories, so Hypothesis may have seen these draws pass, and call it flaky.
        cause = (isinstance(failure, FlakyStrategyDefinition) and failure.__context__) or failure
        cause.__notes__ = ["The story, whose last line failed:", *rig.story]
        raise cause from None
    finally:
        # The service logs every request, which would bury the story. Only the end can explain a failure.
        print(*capsys.readouterr().out.splitlines()[-20:], sep="\n")  # noqa: T201

    for name in sorted(COMMANDS):
        print(f"{name:25} {rig.succeeded[name]:6} succeeded {rig.refused[name]:6} refused")  # noqa: T201
    assert COMMANDS - set(rig.succeeded) == set(), "never succeeded"
    assert COMMANDS - set(rig.refused) == set(), "never refused"
    assert {*DEEP_STATES, "a blocked run"} - set(rig.reached) == set(), "never reached"


def test_the_model_imports_nothing_but_itself_and_dataclasses():
    nodes = [node for path in Path(__file__).parent.glob("spec/*.py") for node in ast.walk(ast.parse(path.read_text()))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}

    assert {name for name in imported if not name.startswith("tests.model.spec")} == {"dataclasses"}
