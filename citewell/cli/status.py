"""citewell status"""

from citewell.cli.options import Home, Json, Reader, open_home


def status(reader: Reader = None, as_json: Json = False, home: Home = None) -> None:
    """Show what is indexed, and with which models."""
    from citewell.cli.terminal import plain, print_json, show

    with open_home(home) as citewell:
        facts = citewell.status(reader=reader)
    if as_json:
        print_json(facts)
        return
    pending = facts["pending_vectors"]
    rows = {
        "Home": facts["home"],
        "Documents": f"{facts['documents']:,}" if facts["documents"] else "none; add some with `citewell ingest PATH`",
        "Passages": f"{facts['chunks']:,} ({facts['distinct_chunks']:,} distinct)",
        "Vectors": f"{pending:,} pending; run `citewell ingest` to finish" if pending else "up to date",
        "Embeddings": facts["embedding_model"],
        "Agents": facts["chat_model"] or "local",
        "Sources": ", ".join(facts["sources"]),
        "Collections": ", ".join(f"{name} ({count:,})" for name, count in facts["collections"].items()),
        "Paths": f"\n{'':13}".join(facts["paths"]),
    }
    for label, value in rows.items():
        if value:
            show(plain(f"{label:<13}", "bold"), value)
    for problem in facts["problems"]:
        show(plain(f"! {problem}", "yellow"))
