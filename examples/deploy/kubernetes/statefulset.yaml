# Two sides that are alike. The lease in PostgreSQL decides which is active.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ackline
spec:
  replicas: 2
  serviceName: ackline-sides
  # A standby is never Ready, so the defaults would wait for it for ever: before they make the next
  # pod, and in a rolling update. An upgrade deletes the standby's pod, and then the active one.
  podManagementPolicy: Parallel
  updateStrategy:
    type: OnDelete
  selector:
    matchLabels:
      app.kubernetes.io/name: ackline
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ackline
    spec:
      # A stop goes on for as long as it is canceling orders, and ends by itself when it cannot.
      terminationGracePeriodSeconds: 1800
      automountServiceAccountToken: false
      # A Service named ep3-kafka, say, would otherwise add EP3_KAFKA_* to the environment.
      enableServiceLinks: false
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: ackline
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: ackline
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: ackline
          image: ackline
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9464}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # No limit on CPU, because throttling stalls acks and the lease's renewal.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          # Ten minutes, to load or migrate a large journal.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 1
            timeoutSeconds: 2
            failureThreshold: 600
          # Not /ready: a restart mends neither the exchange nor PostgreSQL, and stops the cancels.
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 6
            # A hung side can neither hand over nor stop, and has already lost its lease.
            terminationGracePeriodSeconds: 10
          # Not /ready: while the feed is down, clients must still reach the active side to cancel.
          readinessProbe:
            httpGet: {path: /active, port: http}
            periodSeconds: 1
            timeoutSeconds: 2
            failureThreshold: 2
          lifecycle:
            # A standby refuses this, and so does a side that has no warm one. SIGTERM follows.
            preStop:
              exec:
                command:
                  - sh
                  - -c
                  - >-
                    ackline ctl --config /etc/ackline/config/ackline.json
                    handover --reason "the pod is stopping" || true
          # No subPath, as a file that is mounted by one is never updated.
          volumeMounts:
            - {name: config, mountPath: /etc/ackline/config, readOnly: true}
            - {name: schema, mountPath: /etc/ackline/schema, readOnly: true}
            - {name: secrets, mountPath: /etc/ackline/secrets, readOnly: true}
            - {name: journal, mountPath: /var/lib/ackline}
            - {name: control, mountPath: /run/ackline}
      volumes:
        - name: config
          configMap: {name: ackline-config}
        - name: schema
          configMap: {name: ackline-schema}
        - name: secrets
          secret: {secretName: ackline-secrets, defaultMode: 0440}
        - name: control
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
  volumeClaimTemplates:
    # SQLite needs a block device or a local disk, not a network file system.
    - metadata:
        name: journal
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
