"""Text of any size, in which a piece that is lost, repeated or moved always shows."""


def numbered_text(size: int, word: str = "line") -> str:
    return "".join(f"{word} {number:07}\n" for number in range(size // (len(word) + 9) + 1))[:size]


def numbered_words(count: int) -> str:
    return " ".join(map(str, range(1, count + 1)))
