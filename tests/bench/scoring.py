"""Judges a redacted export with decoders of its own, not the product's."""

import base64
import json
import re
from collections import Counter
from contextlib import suppress
from urllib.parse import unquote

from tests.support.logs import streamed_text
from tests.support.secrets import recoverable


def strings(value):
    if isinstance(value, dict):
        yield from value
        if "stream" in value:
            yield "".join(text for record in value["stream"] for text in record["texts"])
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value


def readable(export):
    """Everything that someone determined could read out of it."""
    text = "\n".join([*strings(export), streamed_text(export["events"])])
    decoded = []
    for run in re.findall(r"(?:[A-Za-z0-9+/]{76}\n)*[A-Za-z0-9+/]{2,}={0,2}", text):
        with suppress(ValueError):
            decoded.append(base64.b64decode(run).decode(errors="ignore") if len(run) > 12 else "")
    return "\n".join([re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text), unquote(text), *decoded]).lower()


def score(case, redacted_text):
    """Counts of secrets and look-alikes, and the ones that went wrong."""
    totals = Counter(secrets=len(case.secrets), look_alikes=len(case.look_alikes), files=1)
    try:
        export = json.loads(redacted_text)
        assert len(export["events"]) == len(case.log.events)
        for event in export["events"]:
            json.loads(event["data"]["arguments"] if event["type"] == "tool/call" else "1")
    except (ValueError, AssertionError, KeyError):
        totals["damaged"] = 1
        text, kept = (
            redacted_text.lower(),
            {one for one in case.look_alikes if json.dumps(one) in redacted_text},
        )
        text += unquote(text)
    else:
        text, kept = readable(export), set(strings(export))
    leaked = []
    for secret in case.secrets:
        # A token's fixed prefix and a JWT's header are no secret, and recur.
        own_part = secret[2][-max(12, len(secret[2]) * 2 // 3) :]
        if recoverable(own_part, text, min(12, len(own_part))):
            leaked.append(secret)
    altered = [one for one in case.look_alikes if one not in kept]
    totals.update(leaked=len(leaked), altered=len(altered))
    return totals, leaked, altered
