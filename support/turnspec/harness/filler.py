"""Text of any size, in which a piece that is lost, repeated or moved always shows."""

# No name is part of another, so that words which stray from one turn into another are known for that.
_PLACES = """Porto Bergen Quito Osaka Dakar Perth Turin Hanoi Tunis Krakow Lagos Malmo Naples Oxford Riga
Seville Utrecht Vienna Warsaw Zagreb Accra Bilbao Cusco Dublin Fez Ghent Hobart Izmir Jaipur Kyoto"""
PLACES = tuple(_PLACES.split())


def numbered_text(size: int, word: str = "line") -> str:
    lines = size // (len(word) + 9) + 1
    return (f"{word} %07d\n" * lines % tuple(range(lines)))[:size]  # three times as fast as line by line


def numbered_words(count: int) -> str:
    return " ".join(map(str, range(1, count + 1)))


def question_about(place: str) -> str:
    return f"Where is {place}?"


def answer_about(place: str) -> str:
    return f"{place} lies beyond the hills"
