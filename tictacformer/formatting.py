"""Figures as the terminal and the app both print them."""


def percent(share: float, decimals: int = 2) -> str:
    """Never rounded up to 100%: that would claim there is no mistake where there is one."""
    if share == 1:
        return "100%"
    return f"{min(share, 1 - 10 ** -(decimals + 2)):.{decimals}%}"
