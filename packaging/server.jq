# Makes the MCP registry's server.json from the bundle's manifest.
{
  "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
  name: "io.github.\($repository)",
  title: .name,
  description,
  version,
  repository: {url: "https://github.com/\($repository)", source: "github"},
  packages: [{
    registryType: "mcpb",
    identifier: "https://github.com/\($repository)/releases/download/v\(.version)/\($bundle)",
    fileSha256: $sha256,
    transport: {type: "stdio"}
  }]
}
