"""What a person sees of a job, in a terminal or in a notebook."""

import sys
import time
from pathlib import Path
from typing import Any

# A job that is over by then shows no bar.
_QUIET_SECONDS = 0.5
_BAR_WIDTH = 30


def is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _display(contents: dict[str, str], **keywords: Any) -> Any:
    return sys.modules["IPython.display"].display(contents, raw=True, **keywords)


def show_report(path: Path) -> None:
    """The page has scripts and styles of its own, so it gets a frame that can reach nothing of the notebook's."""
    import html

    page = html.escape(path.read_text(encoding="utf-8"))
    frame = f'<iframe sandbox="allow-scripts" style="width:100%;height:640px;border:0" srcdoc="{page}"></iframe>'
    _display({"text/html": frame, "text/plain": "<the report of a bsp job>"})


class ProgressBar:
    """Draws nothing unless stderr is a terminal or the caller is a notebook."""

    def __init__(self, is_wanted: bool) -> None:
        self._in_notebook = is_wanted and is_notebook()
        self._in_terminal = is_wanted and not self._in_notebook and sys.stderr is not None and sys.stderr.isatty()
        self._start = time.monotonic()
        self._shown = ""
        self._output: Any = None

    def show(self, superstep: int, round_number: int | None, fraction: float | None) -> None:
        seconds = time.monotonic() - self._start
        if seconds < _QUIET_SECONDS:
            return
        place = f"superstep {superstep}" if round_number is None else f"round {round_number}"
        text = f"{place if fraction is None else f'{int(100 * fraction):3}%'}  {int(seconds)} s"
        if text == self._shown:
            return
        if self._in_terminal:
            bar = "" if fraction is None else f"[{'#' * int(fraction * _BAR_WIDTH):.<{_BAR_WIDTH}}] "
            print(f"\r{bar}{text}\033[K", end="", file=sys.stderr, flush=True)
        elif self._in_notebook:
            value = "" if fraction is None else f' value="{fraction:.3f}"'
            contents = {"text/html": f"<progress{value}></progress> {text}", "text/plain": text}
            if self._output is None:
                self._output = _display(contents, display_id=True)
            else:
                self._output.update(contents, raw=True)
        self._shown = text

    def make_way(self) -> None:
        """Clears the terminal's line for other text. The next call of show() draws the bar again."""
        if self._in_terminal and self._shown:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
            self._shown = ""

    def remove(self) -> None:
        self.make_way()
        if self._output is not None:
            self._output.update({"text/html": "", "text/plain": ""}, raw=True)
