"""Spoil good input at random."""

from hypothesis import strategies as st

_PIECES = [
    *(bytes([byte]) for byte in b'\0\n\r\t ",;:.-019e[]{}\xff'),
    b"NaN",
    b"null",
    b"1e999",
    b"9" * 400,
    b"\\ud800",
    b"!!",
]


def mutated(data, original):
    """For fuzzing: a few random cuts and splices."""
    result = bytearray(original)
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(result)))
        start = data.draw(st.sampled_from([start, len(result) - start]))
        cut = data.draw(st.sampled_from([0, 1, 1, 1, 2, 4, 20, 100_000]))
        result[start : start + cut] = data.draw(st.sampled_from(_PIECES) | st.binary(max_size=2))
    return bytes(result)
