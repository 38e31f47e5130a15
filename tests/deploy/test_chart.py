"""The Helm chart, rendered, and read as Kubernetes and the product would read it."""

import re
import subprocess

import pytest
import yaml
from psycopg.conninfo import conninfo_to_dict

from app.wiring import deliveries
from app.wiring.evidence import archive_faults
from app.wiring.files import storage_faults
from tests.deploy.commands import parse
from tests.deploy.environments import DEPLOY, secrets_in, settings_from
from tests.support.servers.programs import find_program

PASSWORD = "p@ss/word: #1%"
IN_SECRETS = {
    "password": PASSWORD,
    "keys": "ab" * 32,
    "secretKey": "k" * 32,
    "otherSecretKey": "o" * 32,
    "issuers": '[{"issuer": "https://id.acme.example", "audience": "attestary"}]',
    "url": "postgresql://drill@scratch/postgres",
}
THE_OTHER_CHOICES = (
    "trustConfigMap=,scanner.address=tcp://clamd:3310,kafka.clientCertificateSecret=client,secrets.eraserLogin=,"
    "secrets.mailLogin=mail,otlp.endpoint=https://collector:4318,otlp.headersSecret=otlp,metrics.podMonitor=true,"
    "jobs.schedules.drill=,image.digest=sha256:0,recoveryPod=true,jobs.acceptRestores={one,two}"
)


def helm(*arguments):
    program, chart = find_program("Helm", "helm", "kubernetes-helm"), DEPLOY / "helm/attestary"
    command = [program, *arguments, chart, "--values", DEPLOY / "helm/example-values.yaml", "--kube-version", "1.30.0"]
    return subprocess.run(command, capture_output=True, text=True)


def render(*arguments):
    done = helm("template", *arguments)
    assert done.returncode == 0, done.stderr
    return list(yaml.load_all(done.stdout, yaml.CSafeLoader))


@pytest.fixture(scope="module")
def example():
    return render()


@pytest.fixture(scope="module")
def other():
    return render("--set", THE_OTHER_CHOICES, "--set-json", "settings.RATE_LIMIT_PER_SECOND=1000000")


def of_kind(resources, *kinds):
    return {
        each["metadata"]["labels"]["app.kubernetes.io/component"]: each["spec"]
        for each in resources
        if each["kind"] in kinds
    }


def pods(resources):
    found = of_kind(resources, "Deployment", "Job", "CronJob")
    return {name: spec.get("jobTemplate", {"spec": spec})["spec"]["template"]["spec"] for name, spec in found.items()}


def settings_of(pod):
    """A value that is not in IN_SECRETS is its Secret's name."""
    environment = {}
    for entry in pod["containers"][0]["env"]:
        assert entry["name"] not in environment
        if source := entry.get("valueFrom", {}).get("secretKeyRef"):
            environment[entry["name"]] = IN_SECRETS.get(source["key"], source["name"])
        else:
            environment[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], entry["value"])
    return settings_from(environment)


def test_the_chart_lints_and_fits_the_oldest_kubernetes_that_it_names(example, other):
    from kubernetes_validate import validate

    linted = helm("lint", "--strict")
    assert linted.returncode == 0, linted.stdout
    # Each call reads the whole schema, so resources that one template makes alike are tried once.
    unlike = {each["kind"]: each for each in reversed(example)}
    worker = [each for each in example + other if each["kind"] == "Deployment" and "worker" in each["metadata"]["name"]]
    for resource in (*unlike.values(), *worker):
        assert validate(resource, "1.30", strict=True) == "1.30"


def test_each_pod_runs_a_command_with_settings_that_the_product_takes(example, other):
    for name, pod in (*pods(example).items(), *pods(other).items()):
        settings = settings_of(pod)
        if name != "recovery":
            parse(pod["containers"][0]["args"])
        assert [*storage_faults(settings), *archive_faults(settings)] == []
        database = conninfo_to_dict(settings.database)
        assert (database["sslmode"], database["password"]) == ("verify-full", PASSWORD), name

    worker = settings_of(pods(example)["worker"])
    assert [*deliveries.faults(worker), *deliveries.links_have_a_target(worker)] == []
    assert (worker.kafka().security_protocol, worker.scanner) == ("SASL_SSL", "unix:///run/clamd/clamd.sock")
    assert settings_of(pods(other)["api"]).rate_limit_per_second == 1_000_000
    assert pods(other)["verify"]["containers"][0]["args"][4:] == ["--accept-restore", "one", "--accept-restore", "two"]
    recovery = settings_of(pods(other)["recovery"])
    assert (recovery.s3_access_key_id, secrets_in(recovery)) == ("attestary-s3-worker", {"master_keys", "backup_keys"})


def test_each_pod_has_its_own_logins_and_only_the_secrets_that_it_uses(example):
    found = {name: settings_of(pod) for name, pod in pods(example).items()}
    reading = ("attestary-db-operator", "attestary-s3-reader")

    assert {
        name: (conninfo_to_dict(each.database)["user"], each.s3_access_key_id, secrets_in(each))
        for name, each in found.items()
    } == {
        "migrate": ("attestary-db-owner", None, set()),
        "api": ("attestary-db-api", "attestary-s3-api", {"master_keys", "secret_key", "issuers"}),
        "worker": (
            "attestary-db-worker",
            "attestary-s3-worker",
            {"master_keys", "eraser_database_url", "kafka_sasl_password"},
        ),
        "backup": (*reading, {"backup_keys"}),
        "drill": (*reading, {"backup_keys", "master_keys"}),
        "reconcile": (*reading, {"master_keys"}),
        "verify": (*reading, {"master_keys"}),
    }


def test_every_container_is_confined_and_has_the_volumes_that_it_mounts(example, other):
    for pod in (*pods(example).values(), *pods(other).values()):
        assert pod["automountServiceAccountToken"] is False
        assert pod["securityContext"]["runAsNonRoot"] is True
        assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        containers = pod["containers"] + pod.get("initContainers", [])
        for container in containers:
            context = container["securityContext"]
            assert (context["allowPrivilegeEscalation"], context["readOnlyRootFilesystem"]) == (False, True)
            assert context["capabilities"] == {"drop": ["ALL"]}
        mounted = {mount["name"] for container in containers for mount in container["volumeMounts"]}
        assert mounted == {volume["name"] for volume in pod["volumes"]}


def test_only_the_workers_reach_kafka_and_only_the_api_takes_requests(example):
    policies = of_kind(example, "NetworkPolicy")

    def ports(name, direction):
        return {port["port"] for rule in policies[name][direction] for port in rule.get("ports", [{"port": "any"}])}

    assert policies.keys() == pods(example).keys()
    assert {name: ports(name, "ingress") for name in policies if policies[name]["ingress"]} == {
        "api": {"http", "metrics"},
        "worker": {"metrics"},
    }
    assert ports("migrate", "egress") == {53, 5432}
    assert ports("api", "egress") == ports("backup", "egress") == {53, 5432, 443}
    assert ports("worker", "egress") == {53, 5432, 443, 9093, 587, 465, "any"}


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("storage.endpoint=http://s3:9000", "storage.endpoint must begin with https://"),
        ("mail.security=none", "mail.security must be starttls or tls"),
        ("hosts.files=approvals.acme.example", "hosts.files must differ"),
        ("networkPolicy.ingressFrom=null", "networkPolicy.ingressFrom must name"),
        ("jobs.schedules.bakup=@daily", "no job named bakup"),
    ],
)
def test_an_unsafe_value_is_refused_by_name(value, said):
    assert said in helm("template", "--set", value).stderr
