apiVersion: v1
kind: Service
metadata:
  name: coordinator
spec:
  selector: { app.kubernetes.io/component: coordinator }
  ports:
    - { name: grpc, port: 7420 }
---
# Apart, so that exposing the other service does not expose a port that takes no token.
apiVersion: v1
kind: Service
metadata:
  name: coordinator-monitor
spec:
  selector: { app.kubernetes.io/component: coordinator }
  ports:
    - { name: monitor, port: 7421 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coordinator
spec:
  # A second one would take Redis over and cut off the first one's model calls.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/component: coordinator }
  template:
    metadata:
      labels: { app.kubernetes.io/component: coordinator }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # It waits up to 300 s for the model calls in flight.
      terminationGracePeriodSeconds: 330
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: coordinator
          image: factory
          command: [coordinator, start]
          args:
            - --listen=0.0.0.0:7420
            - --advertise=coordinator
            - --credentials=/run/factory/coordinator
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: redis, key: password }
            - { name: FACTORY_REDIS, value: "redis://:$(REDIS_PASSWORD)@redis" }
            - { name: FACTORY_LOG_FORMAT, value: json }
          envFrom:
            - secretRef: { name: coordinator-settings, optional: true }
          ports:
            - { name: grpc, containerPort: 7420 }
            - { name: monitor, containerPort: 7421 }
          # The port opens once the stored runs are loaded.
          startupProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 5
            timeoutSeconds: 5
          # Not /healthz, which also fails while it finishes its calls.
          livenessProbe:
            tcpSocket: { port: monitor }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { cpu: "2", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /var/lib/factory }
            - { name: credentials, mountPath: /run/factory/coordinator, readOnly: true }
      volumes:
        - name: home
          emptyDir: { medium: Memory, sizeLimit: 16Mi }
        - name: credentials
          secret: { secretName: credentials, defaultMode: 0440 }
