"""How far a transcript's words and times are from the reference."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import jiwer
from speech import Word
from whisper_normalizer.english import EnglishTextNormalizer

NORMALIZER = EnglishTextNormalizer()
PRINTED_TIMES = re.compile(r"\[[\d:.]+ --> [\d:.]+\]")  # whisper-cli starts each line with them.


def normalize(text: str) -> str:
    return str(NORMALIZER(" ".join(PRINTED_TIMES.sub("", text).split())))


def word_error_rate(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    """Over all the words of all the pairs, after Whisper's English normaliser."""
    return float(jiwer.wer([normalize(text) for text in references], [normalize(text) for text in hypotheses]))


def start_errors(reference: Sequence[Word], heard: Sequence[Word]) -> list[float]:
    """In seconds, for each word that was heard right."""

    def spellings(words: Sequence[Word]) -> list[str]:
        return [re.sub(r"\W", "", word.text.lower()) for word in words]

    matches = SequenceMatcher(None, spellings(reference), spellings(heard), autojunk=False).get_matching_blocks()
    return [abs(reference[run.a + i].start - heard[run.b + i].start) for run in matches for i in range(run.size)]
