"""Builds grants, Docs and Sheets as Google's APIs describe them."""

import re


def user(email, role="reader", **more):
    return {"id": f"p-{email}", "type": "user", "role": role, "emailAddress": email, **more}


def group(email, role="reader", **more):
    return {**user(email, role, **more), "type": "group"}


def domain(name, findable=True):
    return {"id": f"p-{name}", "type": "domain", "role": "reader", "domain": name, "allowFileDiscovery": findable}


def anyone(findable=True):
    return {
        "id": "anyone" if findable else "anyoneWithLink",
        "type": "anyone",
        "role": "reader",
        "allowFileDiscovery": findable,
    }


def run(text, **style):
    return {"textRun": {"content": text, "textStyle": style}}


def paragraph(*parts, style="NORMAL_TEXT", heading_id=None, **more):
    elements = [run(part) if isinstance(part, str) else part for part in parts]
    last = elements[-1].get("textRun")
    if last and "suggestedInsertionIds" not in last:
        elements[-1] = {"textRun": {**last, "content": last["content"] + "\n"}}
    else:
        elements.append(run("\n"))
    looks = {"namedStyleType": style, **({"headingId": heading_id} if heading_id else {})}
    return {"paragraph": {"elements": elements, "paragraphStyle": looks, **more}}


def heading(text, level=1):
    return paragraph(text, style=f"HEADING_{level}", heading_id="h." + re.sub(r"\W", "", text.lower()))


def item(text, level=0, numbered=False):
    return paragraph(
        text, bullet={"listId": "numbers" if numbered else "dots", **({"nestingLevel": level} if level else {})}
    )


def table(*rows):
    """A cell is its text, or (text, rows spanned, columns spanned)."""

    def cell(text, down=1, across=1):
        return {"content": [paragraph(text)], "tableCellStyle": {"rowSpan": down, "columnSpan": across}}

    listed = [{"tableCells": [cell(c) if isinstance(c, str) else cell(*c) for c in row]} for row in rows]
    return {"table": {"rows": len(rows), "columns": len(rows[0]), "tableRows": listed}}


def tab(title, *content, key="t.0", children=(), **more):
    """A string is paragraphs, of which one that starts with # is a heading."""
    elements = [{"sectionBreak": {}}]
    for part in content:
        for each in part.split("\n\n") if isinstance(part, str) else [part]:
            marked = isinstance(each, str) and re.fullmatch(r"(#{1,6}) (.+)", each)
            elements.append(
                heading(marked[2], len(marked[1])) if marked else paragraph(each) if isinstance(each, str) else each
            )
    looks = {"numbers": {"glyphType": "DECIMAL", "startNumber": 1}, "dots": {"glyphSymbol": "●"}}
    lists = {name: {"listProperties": {"nestingLevels": [look] * 9}} for name, look in looks.items()}
    own = {
        "tabProperties": {"tabId": key, "title": title},
        "documentTab": {"body": {"content": elements}, "lists": lists, **more},
    }
    return {**own, "childTabs": list(children)} if children else own


def without_suggestions(value):
    if isinstance(value, list):
        kept = (v for v in value if not (isinstance(v, dict) and v.get("textRun", {}).get("suggestedInsertionIds")))
        return list(map(without_suggestions, kept))
    return {key: without_suggestions(each) for key, each in value.items()} if isinstance(value, dict) else value


def cell(value, formula=None, number_format=None, shown=None, font=None, **more):
    if value is None:
        return {}
    kind = "boolValue" if isinstance(value, bool) else "stringValue" if isinstance(value, str) else "numberValue"
    effective = value if isinstance(value, dict) else {kind: value}
    return {
        "userEnteredValue": {"formulaValue": formula} if formula else effective,
        "effectiveValue": effective,
        "formattedValue": shown or str(value),
        "effectiveFormat": {"textFormat": font or {}, **({"numberFormat": number_format} if number_format else {})},
        **more,
    }


def sheet(title, rows, gid=0, properties=None, **more):
    """As Google does, it ends each row at its last filled cell."""
    data = []
    for row in rows:
        values = [each if isinstance(each, dict) else cell(each) for each in row]
        while values and not values[-1]:
            values.pop()
        data.append({"values": values} if values else {})
    grid = {"rowCount": 1000, "columnCount": 26}
    own = {"sheetId": gid, "title": title, "sheetType": "GRID", "gridProperties": grid, **(properties or {})}
    return {"properties": own, "data": [{"rowData": data} if data else {}], **more}
