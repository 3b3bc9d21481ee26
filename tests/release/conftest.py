from e2e.conftest import cleanup, kafka, shared_kafka, start_proxy, start_simulator  # noqa: F401
