"""A stand-in for your own code. To report tokens or cost too, return a fairtrial.Answer."""

import re


def read_total(receipt: str, position: str) -> str:
    numbers: list[str] = re.findall(r"\d+(?:\.\d+)?", receipt)
    return numbers[0] if position == "first" else numbers[-1]
