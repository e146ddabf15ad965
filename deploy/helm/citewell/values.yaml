# For the site: the same in every release.

site: citewell          # opens each object's name; releases with one site in one namespace work together
images:
  full: ""
  slim: ""
  pullPolicy: IfNotPresent
  pullSecrets: []
config: {}              # citewell.toml; the chart adds [mtls], [tenants] and gateway.registry
apiUrl: ""              # the address by which the API is called
tenants: {}             # NAME: that tenant's own citewell.toml
secrets: {}             # VARIABLE: {secret: NAME, key: KEY}, for each variable that a key ending in _env names
mtls:
  enabled: false
  gatewaySecret: citewell-gateway-tls    # each holds ca.crt, tls.crt and tls.key
  serverSecret: citewell-server-tls
monitoring:
  namespace: monitoring # the one that may reach the monitor port
  podMonitor: false     # for the Prometheus operator; pods are annotated in any case
  labels: {}            # of the PodMonitor
networkPolicy:
  enabled: true
  clients: []           # NetworkPolicy peers that may reach the gateway, API and chat; none means any

# For one service.

role: ""                # server, custom, remote, gateway, worker, sync, api or chat
name: ""                # its name in the registry; for a server, the NAME of `citewell serve`
owner: ""
image: full             # full, slim, or an image's reference
needs: []               # which of `secrets` it is given
command: []             # of a custom server
args: []                # a custom server's, or further options for one of Citewell's
env: {}                 # variables that are not secret
port: 8080
monitorPort: 9464
path: /mcp              # of a custom server
healthPath: ""          # of a custom server; without one, its port is probed
url: ""                 # of a remote server
every: 10m              # the pause between syncs
tenant: ""              # the one that a worker or sync serves
registry: {}            # a server's entry, but for its url and owner
replicas:
  min: 2
  max: 2                # above min, an autoscaler sets the number
  cpuPercent: 70
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 512Mi}
drainSeconds: 5
startSeconds: 300       # how long it may take to start
user: 10001
ingress:
  enabled: false
  className: ""
  tlsSecret: ""
  annotations: {}
volumes: []
volumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
