apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: { name: worker }
  # A new worker has no images, so one is kept warm and the rest leave slowly.
  minReplicaCount: 1
  maxReplicaCount: 10
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: { stabilizationWindowSeconds: 600 }
  triggers:
    # Reads the coordinator directly, with no Prometheus server between.
    - type: metrics-api
      metricType: AverageValue
      metadata:
        url: http://coordinator-monitor.factory.svc:7421/metrics
        format: prometheus
        valueLocation: factory_queue_depth
        # Tasks for each worker: its FACTORY_SLOTS.
        targetValue: "8"
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: keda
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: coordinator }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: keda }
      ports: [{ port: 7421 }]
