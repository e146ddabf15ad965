apiVersion: v2
name: citewell
description: One Citewell service. Install it once for each, with the site's values and then the service's.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
