"""MkDocs hooks: make the README the front page, and add the examples and the API reference."""

import re
from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]


class HideInternal(griffe.Extension):
    """Leaves out of the API reference each member whose docstring starts with "Internal."."""

    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        for name, member in list(cls.members.items()):
            if member.docstring and member.docstring.value.startswith("Internal."):
                cls.del_member(name)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages that are not in docs/. The navigation says which packages get one."""
    pages = {"index.md": ROOT / "README.md", "CONTRIBUTING.md": ROOT / "CONTRIBUTING.md"}
    pages |= {f"examples/{file.name}.md": file for file in ROOT.glob("examples/*.py")}
    for name, file in pages.items():
        text = file.read_text(encoding="utf-8")
        text = f"# {file.name}\n\n```python\n{text}```" if file.suffix == ".py" else text
        files.append(File.generated(config, name, content=text))
    for package in re.findall(r"api/([\w.]+)\.md", str(config.nav)):
        files.append(File.generated(config, f"api/{package}.md", content=f"::: {package}"))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Change the links that are written for the repository to fit the site."""
    markdown = re.sub(r"\]\(\.\./(examples/\w+\.py)\)", r"](\1.md)", markdown)
    return markdown.replace("](docs/", "](").replace("](../README.md", "](index.md")
