apiVersion: v1
kind: Namespace
metadata:
  name: factory
  labels:
    # For the workers' engines. The other pods meet the restricted standard.
    pod-security.kubernetes.io/enforce: privileged
