"""Puts the files at the repository's root into the site, so that links work in both."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent


def on_files(files, config):
    for name in "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "CITATION.cff":
        text = (ROOT / name).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, name, content=text))


def on_page_markdown(markdown, page, **_):
    is_beside_them = "/" not in page.file.src_uri
    return markdown.replace("](../", "](") if is_beside_them else markdown
