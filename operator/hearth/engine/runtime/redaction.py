"""What a ledger's records tell of secrets, which keeps them masked after a restart or a rotation."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hearth.engine.model.record import Record
from hearth.engine.model.report import Change, Interruption, Moved
from hearth.resources.catalog import find_type
from hearth.resources.core.schema import Property, Props, Schema
from hearth.template.data.values import MASK
from hearth.template.secrets.masking import Masker, keys

_SIGNATURE = re.compile(r"(?<=temp_url_sig=)[0-9a-f]+")


class Redactor(Masker):
    def __call__(self, text: str) -> str:
        """A guest may quote one of Swift's temporary URLs."""
        return _SIGNATURE.sub(MASK, super().__call__(text))

    def type_name(self, name: str) -> str:
        """A nested template's name may be made of a secret."""
        return name if find_type(name) or not self.knows(name) else self(name)

    def change(self, change: Change) -> Change:
        """Its values are masked already."""
        texts: dict[str, Any] = {name: self(text) for name, text in vars(change).items() if type(text) is str}
        texts.update(path=self.path(change.path), type=self.type_name(change.type))
        return replace(
            change,
            properties=[replace(p, causes=(*map(self.path, p.causes),)) for p in change.properties],
            interrupts=[Interruption(self.path(each.path), self(each.what)) for each in change.interrupts],
            moved=change.moved and self.moved(change.moved),
            **texts,
        )

    def moved(self, moved: Moved) -> Moved:
        return replace(moved, source=self.path(moved.source), target=self.path(moved.target))

    def stamp(self, record: Record) -> None:
        """Note in the record which secrets it holds other than as the values of its properties."""
        if not self:
            return
        values = [[props.get(name) for name in record.secret] for props in (record.props, *record.earlier)]
        pinned = (key.partition(":")[2] for key in record.pins)
        region = [record.place.cloud.region] if record.place else []
        words = filter(self.knows, (record.type, record.physical_id, *region, *pinned, *keys(values)))
        record.secret_words = sorted(set(words))
        record.secret_names = list(filter(self.is_name, record.path.split("/")))

    def learn_record(self, record: Record) -> None:
        if record.traits.secret_reference:
            self.learn(record.reference)
        for props in (record.props, *record.earlier):
            self.learn_properties(record.traits.properties, props, record.secret)
        if record.signal_url or record.secret_words:
            self.learn([record.signal_url.rpartition("/")[2], record.secret_words])
        for name in record.secret_names:
            self.learn_name(name)

    def learn_properties(self, schema: Schema, props: Props, names: Iterable[str]) -> None:
        for name in names:
            self._learn_property(schema.get(name), props.get(name))

    def _learn_property(self, declared: Property | None, value: Any) -> None:
        """A secret in one field taints the whole property, but not the fixed words that its type offers."""
        if declared and declared.fields and isinstance(value, dict):
            fields = declared.fields
            free = [name for name in value if not (name in fields and fields[name].allowed)]
            self.learn_properties(fields, value, free)
        elif declared and declared.items and isinstance(value, list):
            for item in value:
                self._learn_property(declared.items, item)
        else:
            self.learn(value)
