# Push the images and make the secrets first: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: factory
labels:
  - pairs: { app.kubernetes.io/name: factory }
resources:
  - namespace.yaml
  - redis.yaml
  - coordinator.yaml
  - worker.yaml
  - network.yaml
images:
  - { name: factory, newName: registry.example.com/factory, newTag: 0.1.0 }
  - { name: factory-redis, newName: registry.example.com/factory-redis, newTag: 0.1.0 }
# With KEDA installed, this scales the workers:
# components: [keda]
