"""One JSON object a line, on standard error."""

import json
import logging
import os
import traceback
from datetime import UTC, datetime

log = logging.getLogger("app")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry |= describe(record.exc_info[1])
        return json.dumps(entry)


def describe(error: BaseException | None) -> dict[str, str]:
    """The error and the app's own frames, innermost first. The libraries' would bury them."""
    frames = traceback.extract_tb(error.__traceback__ if error else None)
    own = [frame for frame in reversed(frames) if "site-packages" not in frame.filename]
    return {
        "error": f"{type(error).__name__}: {error}",
        "at": " < ".join(f"{os.path.relpath(frame.filename)}:{frame.lineno}" for frame in own),
    }


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Libraries stay at warnings: the HTTP client would log URLs, which may hold a service's key.
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    log.setLevel(logging.INFO)
