"""The few fixed words that programs look for in Heat's replies. They are part of the protocol."""

import re

from hearth.kube.ledgers.log import Entry
from hearth.resources.core.outcomes import Reason

NO_DESCRIPTION, NO_OUTPUT_DESCRIPTION = "No description", "No description given"
INVALID_VERSION = "The template version is invalid"
IMMUTABLE = "The following parameters are immutable and may not be updated"
_HOOK = re.compile(r"hook ((?:pre|post)-(\w+))")
_RESTRICTED = re.compile(r"The change would (update|replace) .*, which restricted_actions forbids")


def event_reason(entry: Entry) -> str:
    """`openstack stack hook poll` tells by these words which hooks are pending."""
    if entry.reason in (Reason.HOOK_PENDING, "HookCleared") and (hook := _HOOK.search(entry.message)):
        cleared = f"Hook {hook[1]} is cleared"
        return cleared if entry.reason == "HookCleared" else f"{hook[2].upper()} paused until {cleared}"
    if entry.reason == Reason.INVALID_TEMPLATE and (action := _RESTRICTED.search(entry.message)):
        return f"{action[1]} is restricted for resource."
    return entry.message or entry.reason
