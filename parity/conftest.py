from collections import Counter

import pytest

from parity.oracle import Oracle

pytest.register_assert_rewrite("parity.comparisons")


@pytest.fixture(scope="session")
def oracle(pytestconfig):
    return pytestconfig.pluginmanager.get_plugin("recorder") or Oracle.from_environment()


@pytest.fixture
def ask_r(oracle, request):
    """Oracle.ask, noting the answer's source on the test's report, which crosses processes."""

    def ask(package, function, **arguments):
        answer = oracle.ask(package, function, **arguments)
        request.node.user_properties.append(("oracle", oracle.source(package)))
        return answer

    return ask


def pytest_terminal_summary(terminalreporter):
    sources = Counter(
        source
        for outcome in ("passed", "failed")
        for report in terminalreporter.getreports(outcome)
        for name, source in report.user_properties
        if name == "oracle"
    )
    if sources:
        terminalreporter.section("R oracles")
    for source, calls in sorted(sources.items()):
        terminalreporter.line(f"{source} ({calls} calls)")
