# An MCP server that runs elsewhere. Only its entry in the registry is installed.
role: remote
name: status
owner: Site reliability
url: https://status.example.com/mcp
registry:
  tenants: ["*"]
  groups: [engineering]
  shared: true
