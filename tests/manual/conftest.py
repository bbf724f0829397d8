import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def pytest_generate_tests(metafunc):
    """A test with the argument `page` runs for the README and for each page of the manual."""
    if "page" in metafunc.fixturenames:
        pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
        metafunc.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def docs():
    return ROOT / "docs"


@pytest.fixture
def examples():
    """Return a page's fenced examples in one language."""
    return lambda page, language: re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
