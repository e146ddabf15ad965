role: server
name: domain-search
owner: Data platform
image: full
needs: [store, auth, graph-reader, embeddings, model]
registry:
  tenants: ["*"]
replicas: {min: 2, max: 8}
resources:
  requests: {cpu: 1000m, memory: 1Gi}
  limits: {memory: 2Gi}
