"""Reading the manual's pages."""

import re
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS_DIRECTORY / page).read_text(), re.S)
