role: server
name: tracker-write
owner: Data platform
image: slim
needs: [store, auth, atlassian-grants]
registry:
  tenants: ["*"]
replicas: {min: 1, max: 2}
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 512Mi}
