role: worker
name: worker
owner: Data platform
image: full
needs: [store, graph, embeddings, model]
replicas: {min: 1, max: 8}
resources:
  requests: {cpu: 1000m, memory: 1Gi}
  limits: {memory: 3Gi}
drainSeconds: 0
