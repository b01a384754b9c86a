"""`contrib.learn.preprocessing.VocabularyProcessor`: documents to rows of word numbers, with 0 for unknown words."""

from __future__ import annotations

import collections
import pickle
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tf1compat._atomic import replacing

# An acronym, a capitalised word that runs into another, or any other run of word characters.
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|[-'\w]+")


def tokenizer(documents: Iterable[str]) -> Iterator[list[str]]:
    return map(_WORD.findall, documents)


class CategoricalVocabulary:
    """Scripts read `_mapping` and `_reverse_mapping`, so they keep their names."""

    def __init__(self, unknown_token: str = "<UNK>") -> None:
        self._freq: collections.Counter[str] = collections.Counter()
        self._number([unknown_token])

    def _number(self, words: list[str]) -> None:
        self._reverse_mapping = words
        self._mapping = {word: number for number, word in enumerate(words)}

    def learn(self, words: Iterable[str], min_frequency: int) -> None:
        unknown = self._reverse_mapping[0]
        self._freq.update(word for word in words if word != unknown)
        known = list(self._freq)
        if min_frequency > 0:
            known = [word for word in known if self._freq[word] > min_frequency]
            known.sort(key=lambda word: (-self._freq[word], word))
        self._number([unknown, *known])

    def get(self, category: str) -> int:
        return self._mapping.get(category, 0)

    def reverse(self, class_id: int) -> str:
        return self._reverse_mapping[class_id]

    def __len__(self) -> int:
        return len(self._mapping)


class VocabularyProcessor:
    def __init__(
        self, max_document_length: int, min_frequency: int = 0, vocabulary: Any = None, tokenizer_fn: Any = None
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer = tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[str], unused_y: Any = None) -> VocabularyProcessor:
        # The first fit fixes the vocabulary.
        if len(self.vocabulary_) == 1:
            words = (word for document in self._tokenizer(raw_documents) for word in document)
            self.vocabulary_.learn(words, self.min_frequency)
        return self

    def transform(self, raw_documents: Iterable[str]) -> Iterator[np.ndarray]:
        for words in self._tokenizer(raw_documents):
            numbers = [self.vocabulary_.get(word) for word in words][: self.max_document_length]
            yield np.array(numbers + [0] * (self.max_document_length - len(numbers)), np.int64)

    def fit_transform(self, raw_documents: Iterable[str], unused_y: Any = None) -> Iterator[np.ndarray]:
        return self.fit(raw_documents).transform(raw_documents)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        return (" ".join(map(self.vocabulary_.reverse, numbers)) for numbers in documents)

    def save(self, filename: str) -> None:
        with replacing(filename) as out:
            pickle.dump(self, out)

    @classmethod
    def restore(cls, filename: str) -> VocabularyProcessor:
        with open(filename, "rb") as file:
            return _Unpickler(file).load()


class _Unpickler(pickle.Unpickler):
    """Also reads the vocabularies that TensorFlow 1 saved."""

    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(__name__ if module.startswith("tensorflow.contrib.learn") else module, name)
