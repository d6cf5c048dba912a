"""Builds pages as trees, so that users' names and source can only ever be text."""

from xml.etree.ElementTree import Element, tostring

STYLE = """
.pvjit { font: 15px/1.45 system-ui, sans-serif; color: #1b1f24; background: #fff;
  max-width: 76em; margin: 0 auto; padding: 0.5em 1em; text-align: left; }
.pvjit h1, .pvjit h2, .pvjit h3 { overflow-wrap: anywhere; }
.pvjit h1 { font-size: 1.4em; }
.pvjit h2 { font-size: 1.2em; margin-top: 1.6em; }
.pvjit h3 { font-size: 1em; }
.pvjit small { color: #57606a; font-weight: normal; }
"""


def tag(name: str, /, *children: Element | str, **attributes: object) -> Element:
    """An underscore in an attribute's name is a hyphen, or nothing at the end."""
    element = Element(
        name, {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    )
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def fragment(style: str, *content: Element) -> str:
    body = tag("div", tag("style", STYLE + style), *content, class_="pvjit")
    return tostring(body, encoding="unicode", method="html")


def page(title: str, style: str, *content: Element) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
    )

    return (
        f'<!doctype html>\n<html lang="en">{tostring(head, encoding="unicode", method="html")}\n'
        f"<body>{fragment(style, tag('h1', title), *content)}</body></html>"
    )
