"""Text of any size, in which a piece that is lost, repeated or moved always shows."""


def numbered_text(size: int, word: str = "line") -> str:
    lines = size // (len(word) + 9) + 1
    return (f"{word} %07d\n" * lines % tuple(range(lines)))[:size]  # three times as fast as line by line


def numbered_words(count: int) -> str:
    return " ".join(map(str, range(1, count + 1)))
