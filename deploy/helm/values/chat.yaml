role: chat
name: chat
owner: Data platform
image: full
needs: [store, auth, graph, chat-client, embeddings, model]
replicas: {min: 2, max: 4}
resources:
  requests: {cpu: 1000m, memory: 2Gi}
  limits: {memory: 4Gi}
