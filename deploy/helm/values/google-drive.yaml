role: server
name: google-drive
owner: Data platform
image: slim
needs: [store, auth, google-grants]
registry:
  tenants: ["*"]
replicas: {min: 2, max: 4}
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
