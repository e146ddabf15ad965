# Someone else's MCP server, with its own image.
role: custom
name: handbook
owner: Developer experience
image: registry.example.com/handbook-mcp:1.4.0
command: [handbook-mcp]
args: [--http, --port, "8080"]
healthPath: /healthz
needs: [HANDBOOK_PASSWORD]
secrets:
  HANDBOOK_PASSWORD: {secret: handbook, key: password}
registry:
  tenants: ["*"]
  shared: true
  tools: [find_pages]
  # With a source, questions search it.
  source:
    tool: find_pages
    arguments: {terms: "{query}", top: 5}
    results: {items: data.pages, text: content.body, title: name, uri: "https://handbook.example.com/{slug}"}
