# A web server with a native sidecar that must flush, such as a log shipper. Both images have drainit
# as their ENTRYPOINT.
#
# Change the images, the port and the health path to your own. See docs/jobs.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      # The containers stop one after the other, so this must exceed the sum of both DRAINIT_GRACE.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: shipper
          image: shipper:1.0
          # This makes it a sidecar: the kubelet stops it when the web container has ended.
          restartPolicy: Always
          env:
            - name: DRAINIT_STOP_SCOPE
              value: app
            # Its only client has gone by then. The zeros switch off a drain that the image sets.
            - name: DRAINIT_DRAIN_DELAY
              value: "0"
            - name: DRAINIT_DRAIN_TIMEOUT
              value: "0"
            - name: DRAINIT_GRACE
              value: 10s
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      containers:
        - name: web
          image: web:1.0
          env:
            - name: DRAINIT_STOP_SCOPE
              value: app
            # Serve on for at least 5 s, and until the traffic has ended, but for at most 20 s.
            - name: DRAINIT_DRAIN_DELAY
              value: 5s
            - name: DRAINIT_DRAIN_TIMEOUT
              value: 20s
            - name: DRAINIT_GRACE
              value: 25s
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            exec:
              command: [/drainit, probe, --ready, --timeout, 2s, "http://:8080/readyz"]
            timeoutSeconds: 4
            periodSeconds: 2
            failureThreshold: 2
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
