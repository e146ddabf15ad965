role: server
name: atlassian
owner: Data platform
image: slim
needs: [store, auth, atlassian-grants]
registry:
  tenants: ["*"]
replicas: {min: 2, max: 4}
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 512Mi}
