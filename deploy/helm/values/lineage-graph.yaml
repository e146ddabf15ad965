role: server
name: lineage-graph
owner: Data platform
image: slim
needs: [store, auth]
registry:
  tenants: ["*"]
replicas: {min: 2, max: 4}
resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 1Gi}
