"""Reads the recorded moments."""

import json
import lzma
from functools import cache
from pathlib import Path

from tests.engine.ledger.releases.format1.stories import STORIES


@cache
def moments(story):
    return json.loads(lzma.decompress(Path(__file__).with_name(f"{story}.json.xz").read_bytes()))


def every_moment():
    return [moment for story in STORIES for moment in moments(story)]


def head_of(moment):
    return json.loads(moment["chunks"][0])["head"]


def records_of(moment):
    """As they are stored, by chunk. Chunks that the head does not list yet are left out."""
    chunks = [json.loads(text) for text in moment["chunks"]]
    return [chunk["records"] for chunk in chunks[: chunks[0]["chunks"]]]


@cache
def every_record():
    """Each different one, as it is stored."""
    stored = (record for moment in every_moment() for chunk in records_of(moment) for record in chunk)
    return list({json.dumps(record): record for record in stored}.values())
