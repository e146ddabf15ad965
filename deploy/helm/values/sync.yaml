role: sync
name: sync
owner: Data platform
image: full
needs: [store, graph, connectors]
replicas: {min: 1, max: 1}
resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}
drainSeconds: 0
every: 10m
