"""How much faster the reader speaks while earlier phrases still wait, or it would fall behind a quick talker."""

_FASTEST = 1.35
_HARMLESS_BACKLOG_S = 1
# The speed grows by a twelfth for each further second: a gentler slope sounds calmer, and leaves a longer lag.
_BACKLOG_PER_SPEED_S = 12


def catch_up_speed(backlog_s: float) -> float:
    return min(_FASTEST, 1 + max(0, backlog_s - _HARMLESS_BACKLOG_S) / _BACKLOG_PER_SPEED_S)
