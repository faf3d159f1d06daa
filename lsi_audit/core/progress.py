"""How long work says that it is getting on."""

from collections.abc import Callable

Progress = Callable[[str, int], None]  # one more step of this stage, which has so many, is done
