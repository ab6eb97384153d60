"""MkDocs hooks that give a page to each file outside docs/ that the manual links to, such as an example.

The same link then works in the plain files and on the site.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
_UPWARD_LINK = re.compile(r"(?<=\]\()\.\./[^)#]+(?=\))")


def on_files(files: Files, config: MkDocsConfig) -> None:
    for page in files.documentation_pages():
        for link in set(_UPWARD_LINK.findall(page.content_string)):
            source = (Path(config.docs_dir, page.src_uri).parent / link).resolve()
            if source.is_file() and not source.is_relative_to(config.docs_dir):
                uri = _add_page(source, files, config)
                from_page = "../" * page.src_uri.count("/") + uri
                page.content_string = page.content_string.replace(f"]({link})", f"]({from_page})")


def _add_page(source: Path, files: Files, config: MkDocsConfig) -> str:
    name = source.relative_to(ROOT).as_posix()
    uri = f"source/{name}.md"
    if uri not in files.src_uris:
        text = f"# {name}\n\n```{source.suffix[1:]}\n{source.read_text(encoding='utf-8')}```\n"
        files.append(File.generated(config, uri, content=text, inclusion=InclusionLevel.NOT_IN_NAV))
    return uri
