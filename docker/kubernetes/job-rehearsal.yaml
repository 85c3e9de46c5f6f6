# Rehearses a stop of deployment.yaml's container. The Job is Complete if no request was lost, and
# `kubectl logs job/rehearsal` says what to change if one was.
#
# Copy the image and `env:` from your Deployment, and name a slow request. See docs/rehearsal.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: rehearsal
spec:
  backoffLimit: 0
  template:
    # No labels, so that no Service sends real requests here.
    spec:
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: web
          image: web:1.0
          env:
            - name: DRAINIT_REHEARSE
              value: http://:8080/slow
            - name: DRAINIT_STOP_SCOPE
              value: app
            # Serve on for at least 5 s, and until the traffic has ended, but for at most 20 s.
            - name: DRAINIT_DRAIN_DELAY
              value: 5s
            - name: DRAINIT_DRAIN_TIMEOUT
              value: 20s
            - name: DRAINIT_GRACE
              value: 25s
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
