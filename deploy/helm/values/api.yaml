role: api
name: api
owner: Data platform
image: full
needs: [store, auth, graph-reader, embeddings, model]
replicas: {min: 2, max: 4}
resources:
  requests: {cpu: 500m, memory: 1Gi}
  limits: {memory: 2Gi}
