role: server
name: live-sql
owner: Data platform
image: slim
needs: [store, auth, databases]
registry:
  tenants: ["*"]
replicas: {min: 2, max: 4}
resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}
