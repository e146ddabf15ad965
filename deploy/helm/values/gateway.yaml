role: gateway
name: gateway
owner: Data platform
image: slim
needs: [store, auth, gateway-client, grants]
replicas: {min: 2, max: 8}
resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 512Mi}
