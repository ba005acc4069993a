# Everything is refused but DNS and what the policies below allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default-deny
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
          podSelector:
            matchLabels: { k8s-app: kube-dns }
      ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: redis }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/component: coordinator }
      ports: [{ port: 6379 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: coordinator
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: coordinator }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/component: worker }
        - namespaceSelector:
            matchLabels: { factory/client: "true" }
      ports: [{ port: 7420 }]
  egress:
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/component: redis }
      ports: [{ port: 6379 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: worker
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: worker }
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/component: coordinator }
      ports: [{ port: 7420 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: monitoring
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { factory/monitoring: "true" }
      ports: [{ port: 7421 }]
---
# For models, images and packages. An image build runs other people's code, so private networks and
# the clouds' metadata addresses are left out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: internet
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [coordinator, worker] }
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 10.0.0.0/8
              - 100.64.0.0/10 # holds Alibaba's metadata address
              - 168.63.129.16/32 # Azure's host agent
              - 169.254.0.0/16 # most clouds' metadata
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
        # Global addresses only; the IPv6 metadata addresses are local ones.
        - ipBlock: { cidr: "2000::/3" }
      ports: [{ port: 80 }, { port: 443 }]
