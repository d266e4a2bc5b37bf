"""Follows a secret's text through a stack's functions, and teaches a masker whatever is made of it.

`Value.secret` says that a value holds something secret. This says which part, so that the part is masked
where it has become a key, a name, a type or an id, and the plain text around it stays readable.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from hearth.template.data.checkpoints import checkpoint
from hearth.template.data.errors import LimitExceeded, Problem
from hearth.template.data.values import MASK
from hearth.template.files.bundle import Bundle
from hearth.template.secrets.masking import SHORTEST, START, Masker, keys, leaves

_TOKEN = re.compile(r"\w+|[^\w\s]{4,}")
# A large text is read in parts that end between tokens, so that its tokens are never all held at once.
_CHUNK = re.compile(r".{1,65536}\w*", re.DOTALL)
# A longer result is a script or a file, which nobody quotes whole. Its secret parts are known by themselves.
_LONGEST_PIECE = 1000
_MOST_TOKENS = 300_000


def _tokens(texts: Iterable[str]) -> set[str]:
    tokens: set[str] = set()
    for text in texts:
        for chunk in _CHUNK.finditer(text):
            checkpoint()
            tokens.update(_TOKEN.findall(chunk[0]))
            _check_count(len(tokens))
    return tokens


def _check_count(count: int) -> None:
    if count > _MOST_TOKENS:
        raise LimitExceeded(f"The values that hold secrets come to more than {_MOST_TOKENS} different words.")


def _words(data: Any) -> set[str]:
    return {*leaves(data), *keys(data)}


class Secrecy:
    def __init__(self, bundle: Bundle, masker: Masker | None = None) -> None:
        self.masker = Masker() if masker is None else masker
        self._bundle = bundle
        self._origins: set[str] = set()
        self._tokens: set[str] = set()
        self._pieces = 0
        self._derived: set[int] = set()
        self._unused_keys: set[str] = set()

    def hide(self, data: Any, *, in_spec: bool = False) -> None:
        """A parameter's value. `in_spec` is for a hidden one that the stack's own text spells out."""
        if not (words := _words(data) - self._origins):
            return
        tokens = _tokens(words)
        self._add(tokens)
        self._origins |= words
        if in_spec:
            self._spelled.subtract(found[0] for word in words for found in _TOKEN.finditer(word))
        self.masker.learn(data)
        self.masker.learn_starts(token for token in tokens if not self._is_plain(token))
        # Keys such as `port` are in every message, so they are masked only once they are put to use.
        self._unused_keys |= {key for key in keys(data) if self._betrays(key)}

    def hide_generated(self, text: str) -> None:
        """A password, a key or a signal's URL. Only the whole is masked: a URL is mostly plain names."""
        self._add(_tokens([text]))
        self.masker.learn(text)

    def derive(self, given: Any, result: Any) -> None:
        """A function has made `result` of `given`, which holds a secret."""
        given_words = _words(given)
        made = set(leaves(result)).difference(leaves(given))
        made_keys = set(keys(result)) - given_words
        # Each survey, and often each member of a group, makes the same again.
        fingerprint = hash((frozenset(given_words), frozenset(made), frozenset(made_keys)))
        if not (made or made_keys) or fingerprint in self._derived:
            return
        known = _tokens(given_words)
        tokens = _tokens(made | made_keys) - known
        self._add(tokens)
        starts = {token[:START] for token in known}
        self.masker.learn_starts(token for token in tokens if token[:START] not in starts)
        self._learn([*made, *filter(self._betrays, made_keys)])
        self._derived.add(fingerprint)

    def use(self, data: Any) -> None:
        """A secret value has been worked out for a resource or an output."""
        if self._unused_keys:
            self.masker.learn(list(self._unused_keys.intersection(keys(data))))

    def parse(self, text: str, data: Any) -> None:
        """`data` was read from `text`, which holds a secret, and is about to be used as a template."""
        words = _words(data)
        self._add(_tokens(words) - _tokens([text]))  # What escapes and numbers have turned into.
        self._learn(filter(self._betrays, words))

    def name(self, names: Iterable[str]) -> None:
        """These names of resources come from a value, which may hold a secret."""
        for name in filter(self._betrays, names):
            self.masker.learn_name(name)

    def touches(self, data: Any) -> bool:
        return not self._tokens.isdisjoint(_tokens(_words(data)))

    def masked(self, problem: Problem) -> Problem:
        return replace(
            problem, message=self.masker(problem.message), resource=self.masker.path(problem.resource)
        )

    def blotted(self, problem: Problem) -> Problem:
        """For the complaint of a parser, which may quote any bit of a secret."""

        def blot(text: str) -> str:
            return _TOKEN.sub(lambda found: MASK if self._betrays(found[0]) else found[0], self.masker(text))

        return replace(problem, message=blot(problem.message), resource=blot(problem.resource))

    def _learn(self, pieces: Iterable[str]) -> None:
        for piece in pieces:
            if len(piece) <= _LONGEST_PIECE and not self.masker.knows(piece):
                self._pieces += len(piece) >= SHORTEST
                _check_count(len(self._tokens) + self._pieces)
                self.masker.learn(piece)

    def _add(self, tokens: set[str]) -> None:
        self._tokens |= tokens
        _check_count(len(self._tokens) + self._pieces)

    def _betrays(self, word: str) -> bool:
        tokens = (found[0] for found in _TOKEN.finditer(word) if found[0] in self._tokens)
        return len(word) >= SHORTEST and not all(map(self._is_plain, tokens))

    def _is_plain(self, token: str) -> bool:
        """Whoever may read the stack can read it there."""
        return self._spelled[token] > 0

    @cached_property
    def _spelled(self) -> Counter[str]:
        bundle = self._bundle
        plain = [data for name, data in bundle.parameters.items() if name not in bundle.secret_parameters]
        texts = (bundle.template, *bundle.files.values(), *bundle.environments, *leaves(plain), *keys(plain))
        return Counter(found[0] for text in texts for found in _TOKEN.finditer(text))
