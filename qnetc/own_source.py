"""Which qnetc this is. A version number would not tell, since an editable install changes under the same one."""

import os
import time

_IMPORTED_AT = time.time()  # the package imports this module before any other
_ROOT = os.path.dirname(__file__)


def digest() -> str:
    """Of the names and contents of all the package's files."""
    import hashlib  # here, since every start of the command imports this module

    whole = hashlib.sha256()
    for path in _files():
        with open(path, "rb") as file:
            content = file.read()
        whole.update(repr((path.removeprefix(_ROOT), len(content))).encode() + content)
    return whole.hexdigest()


def was_edited_since_import() -> bool:
    """This process may then run other code than `digest` describes."""
    return any(_IMPORTED_AT <= os.stat(path).st_mtime <= time.time() for path in _files())


def _files() -> list[str]:
    paths = []
    for folder, inner, names in os.walk(_ROOT):
        inner[:] = [name for name in inner if name != "__pycache__"]
        paths += [os.path.join(folder, name) for name in names if not name.startswith(".")]
    return sorted(paths)
