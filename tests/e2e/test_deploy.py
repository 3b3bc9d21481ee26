"""Runs two gateways as examples/deploy says, with this test in the kubelet's place.

There is no container. Each mount is a folder, and each address is moved to loopback.
"""

import itertools
import json
import re
import shutil
import signal

import pytest
import yaml

from support.gateway import Follower, Gateway, Metrics, fetch
from support.postgres import Postgres
from support.processes import (
    ACKLINE,
    DESCRIPTOR_SET,
    SOURCE_DIR,
    Process,
    free_ports,
    run,
    wait_for,
)
from support.simulator import write_certificate

DEPLOY = SOURCE_DIR / "examples/deploy"
KUSTOMIZATION = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())
OBJECTS = {
    (each["kind"], each["metadata"]["name"]): each
    for name in KUSTOMIZATION["resources"]
    for each in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())
}
STATEFUL_SET = OBJECTS["StatefulSet", "ackline"]["spec"]
POD = STATEFUL_SET["template"]["spec"]
(CONTAINER,) = POD["containers"]
PORTS = {each["name"]: each["containerPort"] for each in CONTAINER["ports"]}
KEY = {"api_key": "desk-1", "api_secret": "first"}


def instructions(name):
    return re.findall(rf"^{name} (.+)$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)


COMMAND = [
    *CONTAINER.get("command", json.loads(*instructions("ENTRYPOINT"))),
    *CONTAINER.get("args", json.loads(*instructions("CMD"))),
]
ENVIRONMENT = dict(each.split("=", 1) for each in instructions("ENV")) | {
    each["name"]: each["value"] for each in CONTAINER.get("env", [])
}


class Pod(Gateway):
    """It has what a Gateway's clients need, and starts in its own way."""

    def __init__(self, root, cluster):
        self.root, self.cluster, self.sessions = root, cluster, []
        self.ports = dict(zip(PORTS.values(), free_ports(len(PORTS))))
        self.url = f"http://127.0.0.1:{self.ports[PORTS['http']]}"
        self.mounts = {each["name"]: each for each in CONTAINER["volumeMounts"]}
        self.versions = itertools.count()
        self.env = {name: self.moved(value) for name, value in ENVIRONMENT.items()}
        self.create()

    def folder(self, volume):
        return self.root / self.mounts[volume]["mountPath"].lstrip("/")

    def moved(self, text):
        for volume, mount in self.mounts.items():
            text = text.replace(mount["mountPath"], str(self.folder(volume)))
        for port, ours in self.ports.items():
            text = text.replace(f"0.0.0.0:{port}", f"127.0.0.1:{ours}")
        return text.replace("/opt/ackline/bin", str(ACKLINE.parent))

    def project(self):
        """As the kubelet does: each file is a link through ..data, which is swapped at once."""
        for volume in POD["volumes"]:
            source = volume.get("configMap", {}).get("name") or volume.get("secret", {}).get(
                "secretName"
            )
            if not source:
                continue
            folder = self.folder(volume["name"])
            version = folder / f"..{next(self.versions)}"
            version.mkdir()
            for name, content in self.cluster[source].items():
                is_text = isinstance(content, str)
                (version / name).write_bytes(self.moved(content).encode() if is_text else content)
                if not (folder / name).is_symlink():
                    (folder / name).symlink_to(f"..data/{name}")
            (folder / "..new").symlink_to(version.name)
            (folder / "..new").rename(folder / "..data")
            for old in set(folder.glob("..[0-9]*")) - {version}:
                shutil.rmtree(old)

    def create(self):
        """Only a claim's volume outlives a pod."""
        for volume in POD["volumes"]:
            shutil.rmtree(self.folder(volume["name"]), ignore_errors=True)
        for volume in self.mounts:
            self.folder(volume).mkdir(parents=True, exist_ok=True)
        self.project()
        self.start_container()

    def start_container(self):
        command = [self.moved(word) for word in COMMAND]
        self.process = Process(command, self.root / "container.log", self.env)

    def exec(self, *command, status=0):
        return run(*map(self.moved, command), status=status, env=self.env).stdout

    def ctl(self, *arguments, status=0):
        return self.exec("ackline", "ctl", "--config", COMMAND[-1], *arguments, status=status)

    def delete(self):
        output = self.exec(*CONTAINER["lifecycle"]["preStop"]["exec"]["command"])
        assert self.process.stop(signal.SIGTERM) == 0
        return output

    def get(self, port, path):
        return fetch(f"http://127.0.0.1:{self.ports[PORTS[port]]}{path}")

    def passes(self, probe):
        assert self.process.is_running(), self.process.log()
        try:
            return self.get(**CONTAINER[f"{probe}Probe"]["httpGet"])[0] == 200
        except ConnectionError:
            return False

    def probes(self):
        return [probe for probe in ("startup", "liveness", "readiness") if self.passes(probe)]

    def metrics(self):
        (port,) = OBJECTS["Service", STATEFUL_SET["serviceName"]]["spec"]["ports"]
        return Metrics(self.get(port["targetPort"], "/metrics")[1].decode())


@pytest.fixture
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def exchange(start_simulator, tmp_path):
    certificate, key = write_certificate(tmp_path)
    return start_simulator("--tls-cert", certificate, "--tls-key", key, "--token", "ep3-token")


@pytest.fixture
def bus(exchange, start_proxy):
    return start_proxy(exchange.brokers, kafka=True)


@pytest.fixture
def cluster(exchange, bus, postgres, tmp_path):
    """The files of each ConfigMap and Secret, by its name."""
    (generator,) = KUSTOMIZATION["configMapGenerator"]
    (name,) = generator["files"]
    config = json.loads((DEPLOY / "kubernetes" / name).read_text())
    plugins = config["plugins"]
    plugins["feed_kafka"]["brokers"] = bus.address
    for client in (plugins["feed_dropcopy"], config["gateway"]["order_entry"]):
        client["target"] = exchange.grpc
        client["tls"]["ca_file"] = str(tmp_path / "certificate.pem")
    plugins["replica_postgres"]["tls"]["ca_file"] = str(postgres.certificate)
    url = postgres.url(postgres.create_database()).partition("?")[0]
    secrets = {"ep3.token": "ep3-token", "postgres.url": url, "desk-1.secret": KEY["api_secret"]}
    return {
        generator["name"]: {name: json.dumps(config)},
        "ackline-schema": {"ep3.binpb": DESCRIPTOR_SET.read_bytes()},
        "ackline-secrets": secrets,
    }


def roles(pods):
    """The active side and the standby, once the Service leads to one and the other is warm."""
    (active,) = wait_for(lambda: [pod for pod in pods if pod.passes("readiness")], "a Ready pod")
    (standby,) = set(pods) - {active}
    wait_for(lambda: standby.passes("startup"), "the standby's startup probe")
    wait_for(active.is_ready, "orders to be taken")
    wait_for(lambda: active.http("/ready")[1]["warm_standbys"] == 1, "a warm standby")
    wait_for(lambda: standby.http("/ready")[1]["warm_standbys"] == 1, "the standby to say so")
    assert active.probes() == ["startup", "liveness", "readiness"]
    assert standby.probes() == ["startup", "liveness"]
    return active, standby


def test_the_manifests_agree_with_the_image_and_the_config():
    version = run(ACKLINE, "--version").stdout.split()[-1]
    assert KUSTOMIZATION["images"] == [{"name": CONTAINER["image"], "newTag": version}]
    security = POD["securityContext"]
    assert instructions("USER") == [f"{security['runAsUser']}:{security['runAsGroup']}"]
    # The root is read-only, so a path outside the mounts is missing, or cannot be written.
    config = (DEPLOY / "kubernetes/ackline.json").read_text()
    mounts = {each["mountPath"]: each.get("readOnly") for each in CONTAINER["volumeMounts"]}
    for path in re.findall(r'"(/[^"]*)/', config):
        assert path in mounts
    keys = json.loads(config)
    for path in (
        keys["journal"]["path"],
        keys["control_socket"],
        ENVIRONMENT["SQLITE_TMPDIR"] + "/",
    ):
        assert not mounts[path.rpartition("/")[0]]


def test_a_start_a_reload_an_upgrade_and_a_crash(cleanup, exchange, bus, postgres, cluster):
    assert STATEFUL_SET["podManagementPolicy"] == "Parallel"
    folders = [
        exchange.directory.with_name(f"ackline-{n}") for n in range(STATEFUL_SET["replicas"])
    ]
    pods = [cleanup.enter_context(Pod(folder, cluster)) for folder in folders]
    active, standby = roles(pods)
    assert [pod.metrics().total("ackline_active") for pod in (active, standby)] == [1, 0]

    # A reload, of the ConfigMap and of the Secret.
    files = cluster["ackline-config"]
    files["ackline.json"] = files["ackline.json"].replace('"api_key": "desk-1"', '"api_key": "new"')
    cluster["ackline-secrets"]["desk-1.secret"] = "second"
    for pod in pods:
        pod.project()
    active.ctl("reload")
    assert active.http("/api/authenticate", KEY)[0] == 401
    key = {"api_key": "new", "api_secret": "second"}
    wait_for(lambda: standby.http("/api/authenticate", key)[0] == 200, "the standby's reload")
    client = Follower(active.client(key))
    symbol = next(each for each in exchange.symbols if each["symbol"] == "XAU-PERP")
    order_id = client.session.rest(symbol, qty=2, cid=7)

    def fill_one_on(side, kind):
        client.drop()
        exchange.insert("XAU-PERP", "sell", 1, symbol["price_scaled"])
        client.resume(side)
        client.session.event(kind, order_id)

    # An upgrade.
    standby.delete()
    assert active.passes("readiness")
    standby.create()
    assert roles(pods) == (active, standby)
    active.ctl("handover", "--dry-run")
    assert "handed over" in active.delete()
    assert client.session.wait_closed() == 1001
    active.create()
    assert roles(pods) == (standby, active)
    active, standby = standby, active
    fill_one_on(active, "p")

    # A container that dies is restarted in its pod, where its control socket was left behind.
    active.kill()
    wait_for(lambda: standby.passes("readiness"), "the takeover")
    active.start_container()
    assert roles(pods) == (standby, active)
    assert "standby" in active.ctl("status")
    fill_one_on(standby, "f")
    events = {event["eid"]: event for event in client.events()}  # A crash can repeat one.
    orders = [(event["t"], event["o"]["oid"], event["o"]["cid"]) for event in events.values()]
    assert orders == [(kind, order_id, 7) for kind in "npf"]
    active, standby = standby, active

    # Without the bus no order is taken, but the Service still brings a new connection's cancel.
    order_id = client.session.rest(symbol)
    bus.cut()
    wait_for(lambda: not active.is_ready(), "orders to be refused")
    assert [pod.passes("readiness") for pod in (active, standby)] == [True, False]
    assert active.client(key).post("cancel-order", oid=order_id)[0] == 200
    wait_for(lambda: not exchange.orders(open=True), "the cancel")
    bus.restore()
    client.session.event("c", order_id)
    assert roles(pods) == (active, standby)

    # Without PostgreSQL no side is Ready, the kubelet restarts neither, and an operator can cancel.
    client.session.rest(symbol)
    postgres.stop()
    wait_for(lambda: not active.passes("readiness"), "the lease to run out")
    assert [pod.probes() for pod in pods] == [["startup", "liveness"]] * 2
    active.ctl("halt", "account", "U1", "--cancel", status=1)  # The replica lacks the halt.
    wait_for(lambda: not exchange.orders(open=True), "the cancel")
    postgres.start()
    active, standby = roles(pods)

    # A pod that is deleted with no standby left stops all the same.
    standby.delete()
    active.delete()
