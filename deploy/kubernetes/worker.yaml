apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # No `replicas`, so that applying this again does not undo `kubectl scale` or the autoscaler.
  selector:
    matchLabels: { app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/component: worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The worker drains for up to 600 s and removes its containers; then the engine stops.
      terminationGracePeriodSeconds: 660
      securityContext:
        fsGroup: 10001
      initContainers:
        # A native sidecar: it starts before the worker, and is stopped only after the worker has drained.
        - name: engine
          restartPolicy: Always
          image: docker:28-dind
          # Naming dockerd keeps the image from adding a TCP listener. Sandboxes have no network, and
          # with no bridge, image builds use the pod's, where the network policy applies.
          args:
            - dockerd
            - --host=unix:///run/engine/docker.sock
            - --group=10001
            - --bridge=none
            - --iptables=false
            - --ip6tables=false
          env:
            - { name: DOCKER_HOST, value: "unix:///run/engine/docker.sock" }
          startupProbe:
            exec: { command: [docker, version] }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            exec: { command: [docker, version] }
            periodSeconds: 30
            timeoutSeconds: 20
          # For two sandboxes. Change these with FACTORY_SANDBOXES.
          resources:
            requests: { cpu: "2", memory: 4Gi, ephemeral-storage: 15Gi }
            limits: { cpu: "4", memory: 12Gi, ephemeral-storage: 40Gi }
          securityContext:
            privileged: true
          volumeMounts:
            - { name: socket, mountPath: /run/engine }
            - { name: images, mountPath: /var/lib/docker }
      containers:
        - name: worker
          image: factory
          command: [worker, join]
          args: ["https://coordinator:7420", --drain-seconds=600]
          env:
            - { name: DOCKER_HOST, value: "unix:///run/engine/docker.sock" }
            - { name: FACTORY_TOKEN_FILE, value: /run/factory/worker/worker.token }
            - { name: FACTORY_SANDBOXES, value: "2" }
            # Few enough that a queue is left for the workers that the autoscaler adds.
            - { name: FACTORY_SLOTS, value: "8" }
            - { name: FACTORY_LOG_FORMAT, value: json }
          envFrom:
            - secretRef: { name: worker-settings, optional: true }
          ports:
            - { name: monitor, containerPort: 7421 }
          readinessProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 5
            timeoutSeconds: 5
          # Not /healthz, which fails while the coordinator is away; a restart would not help with that.
          livenessProbe:
            httpGet: { path: /metrics, port: monitor }
            initialDelaySeconds: 15
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { cpu: "1", memory: 1Gi }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: socket, mountPath: /run/engine }
            - { name: token, mountPath: /run/factory/worker, readOnly: true }
      volumes:
        - name: socket
          emptyDir: { medium: Memory, sizeLimit: 1Mi }
        - name: images
          emptyDir: {}
        - name: token
          secret:
            secretName: credentials
            defaultMode: 0440
            items:
              - { key: worker.token, path: worker.token }
