"""Where a scene came from, so that any of its values can be pointed at."""

import os
from collections.abc import Callable, Iterable

from pipeline.scene.values import KeyPath
from vsl.diagnostics import Span

# Given a path, and whether its key is wanted and not its value.
Finder = Callable[[KeyPath, bool], Span | None]


class Origin:
    """`scan` is slow, so it runs only once a place is asked for."""

    def __init__(
        self, file: str | None = None, scan: Callable[[], Finder] | None = None, folder: str | None = None
    ) -> None:
        self.file = file
        self.folder = os.path.dirname(file or "") if folder is None else folder
        self.overridden: dict[KeyPath, Span | None] = {}
        # The entry of [[keys]] that gives each keyed value.
        self.keyed: dict[KeyPath, int] = {}
        # A scene that a command made up has neither a file nor a variable to go by.
        self.is_made_up = False
        self._scan = scan
        self._find: Finder | None = None

    def without(self, paths: Iterable[KeyPath]) -> "Origin":
        """The origin of a scene whose values at `paths` no longer come from the file."""
        changed = Origin(self.file, self._scan, self.folder)
        changed.overridden = self.overridden | dict.fromkeys(paths)
        changed.keyed, changed.is_made_up = self.keyed, self.is_made_up
        return changed

    def locate(self, path: KeyPath, key: bool = False) -> Span | str | None:
        """The place of `path`, or of the nearest table around it that was written down."""
        around = [path[:length] for length in range(len(path), 0, -1)]
        for outer in around:
            if outer in self.keyed:
                return self.locate(("keys", self.keyed[outer], "path" if key else "values"))
            if outer in self.overridden:
                return self.overridden[outer]
        if self._scan and not self._find:
            self._find = self._scan()
        for outer in around:
            if self._find and (span := self._find(outer, key and outer == path)):
                return span
        return self.file
