"""A gateway whose every link has TLS, and which trusts the system's CA certificates alone."""

import json
import ssl

import pytest

from support.postgres import Postgres
from support.processes import ACKLINE, BUNDLE, run
from support.simulator import write_certificate
from support.site import Site, merged
from support.telemetry import Collector
from support.tools import links_grpc_statically, unavailable

# Each makes the file in $0 the system's list, in a mount namespace of the gateway's own.
DEBIAN = 'mount --bind "$0" /etc/ssl/certs/ca-certificates.crt'
RHEL = (
    'mount -t tmpfs none /etc && mkdir -p /etc/pki/tls/certs && cp "$0" '
    "/etc/pki/tls/certs/ca-bundle.crt"
)
# This environment may name other lists.
UNSET = "env -u SSL_CERT_FILE -u SSL_CERT_DIR -u GRPC_DEFAULT_SSL_ROOTS_FILE_PATH".split()


def on_system(layout, roots):
    namespace = ["unshare", "--mount", "--map-root-user"]
    if run(*namespace, "true", status=None).returncode != 0:
        unavailable("this user cannot make a mount namespace")
    return [*UNSET, *namespace, "sh", "-c", f'{layout} && exec "$@"', roots, ACKLINE]


def mechanism():
    """SCRAM on Kafka 4 needs librdkafka 2.6.1."""
    if BUNDLE or run("pkg-config", "--exists", "rdkafka >= 2.6.1", status=None).returncode == 0:
        return "SCRAM-SHA-256"
    return "PLAIN"


@pytest.mark.parametrize("layout", [DEBIAN, RHEL][: 2 if BUNDLE else 1], ids=lambda text: text[:12])
def test_every_link_trusts_the_system_s_roots(
    kafka, start_simulator, start_gateway, cleanup, tmp_path, layout
):
    if not BUNDLE and not links_grpc_statically():
        pytest.skip("conda-forge's libraries trust their environment's list")
    certificate, key = write_certificate(tmp_path)
    tls = ("--tls-cert", certificate, "--tls-key", key)
    simulator = start_simulator("--brokers", kafka.brokers, *tls)
    postgres = cleanup.enter_context(Postgres())
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    collector = cleanup.enter_context(Collector(tls=context)).listen()
    login = {"security.protocol": "sasl_ssl", "sasl.mechanism": mechanism()}
    plugins = {
        "feed_kafka": {"brokers": kafka.tls_brokers, "librdkafka": kafka.read_only_user() | login},
        "telemetry_otlp": {"endpoint": collector.url, "interval_ms": 1000},
        "replica_postgres": {"url": postgres.url(), "name": "secure", "tls": {}},
    }

    def secure(config):
        merged(config, {"plugins": plugins, "telemetry": ["otlp"], "replica": "postgres"})
        config["plugins"]["feed_dropcopy"]["tls"] = config["gateway"]["order_entry"]["tls"] = {}

    path = simulator.write_config(secure)
    assert "ca_file" not in json.dumps(simulator.config())
    roots = tmp_path / "roots.pem"
    trusted = (certificate, kafka.certificate, postgres.certificate)
    roots.write_text("".join(each.read_text() for each in trusted))
    gateway = start_gateway(path, program=on_system(layout, roots))
    site = Site(simulator, gateway)
    session = site.session()
    for feed in ("kafka", "dropcopy"):
        gateway.ctl("swap", "feed", feed)
        order = session.rest(site.symbol)
        site.house("sell")
        session.event("f", order)
    assert b"ackline_" in collector.request(0).body
    assert gateway.stop() == 0

    # A broker that the list does not vouch for.
    roots.write_text(certificate.read_text() + postgres.certificate.read_text())
    gateway = start_gateway(path, program=on_system(layout, roots))
    assert "certificate verify failed" in gateway.ctl("swap", "feed", "kafka", status=1)["cause"]
