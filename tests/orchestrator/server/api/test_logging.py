import json
import logging

import pytest
import structlog

from patchwall_core.logging import configure_logging

HOSTILE = "a\x1b[2Jb\n::error::forged\r\u202e ##[error] \udcff"


@pytest.fixture(autouse=True)
def _restore_logging():
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    yield
    root.handlers, root.level = handlers, level
    logging.captureWarnings(False)
    structlog.reset_defaults()


def test_a_json_line_carries_the_bound_context_and_the_exact_text(capsys):
    configure_logging("info", json=True)
    with structlog.contextvars.bound_contextvars(patch="p1", stage="build"):
        structlog.get_logger().info("stage_finished", summary=HOSTILE)
    structlog.get_logger().debug("too_fine")
    out, err = capsys.readouterr()
    line = json.loads(err)
    assert (out, line["patch"], line["stage"], line["summary"]) == ("", "p1", "build", HOSTILE)


@pytest.mark.parametrize("as_json", [True, False])
def test_untrusted_text_cannot_drive_a_terminal_or_forge_a_line(capsys, as_json):
    configure_logging("info", json=as_json)
    try:
        raise ValueError(HOSTILE)
    except ValueError:
        structlog.get_logger().exception(HOSTILE, value=HOSTILE, nested={HOSTILE: [HOSTILE]})
    err = capsys.readouterr().err
    assert "ValueError" in err
    assert not any(mark in err for mark in ("\x1b", "\r", "\u202e", "##["))
    assert not any(line.lstrip().startswith("::") for line in err.splitlines())


@pytest.mark.parametrize("as_json", [True, False])
def test_keys_stay_out_of_our_logs_and_our_libraries(capsys, monkeypatch, as_json):
    monkeypatch.setenv("PATCHWALL_MODEL_KEY", "sesame-from-the-environment")
    configure_logging("info", json=as_json)
    structlog.get_logger().info("called", reply="bad key sesame-from-the-environment", api_key="sesame")
    logging.getLogger("kombu").warning("lost %s", "redis://:sesame@127.0.0.1:1/0 Bearer sesame-sesame")
    err = capsys.readouterr().err
    assert "sesame" not in err
    assert "127.0.0.1:1/0" in err
