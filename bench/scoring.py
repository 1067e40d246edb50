"""How far a transcript's words and times are from the reference."""

import re
from collections.abc import Sequence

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
    """In seconds, for each word that was heard right.

    The words are paired so that the most are right. People repeat themselves, so there are often several ways to do
    that, and then the one that is nearest in time is taken.
    """

    def spelling(word: Word) -> str:
        return re.sub(r"\W", "", word.text.lower())

    # The errors of the best pairing of the reference so far with each prefix of what was heard.
    best: list[tuple[float, ...]] = [()] * (len(heard) + 1)
    for said in reference:
        above, best = best, [()]
        for index, word in enumerate(heard):
            ways = [best[index], above[index + 1]]
            if spelling(word) == spelling(said):
                ways.append((*above[index], abs(word.start - said.start)))
            best.append(max(ways, key=lambda errors: (len(errors), -sum(errors))))
    return list(best[-1])
