# A migration that starts, once, when its database accepts connections. The image needs no shell:
#
#   FROM scratch
#   COPY --from=drainit /drainit /drainit
#   COPY migrate /migrate
#   ENTRYPOINT ["/drainit", "--"]
#   CMD ["/migrate"]
#
# Change the image and the database's address to your own. See docs/jobs.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  # Raise this if the work is safe to repeat.
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: migrate
          image: migrate:1.0
          env:
            - name: DRAINIT_STOP_SCOPE
              value: app
            - name: DRAINIT_WAIT_FOR
              value: tcp://db:5432
            - name: DRAINIT_WAIT_TIMEOUT
              value: 5m
            - name: DRAINIT_GRACE
              value: 25s
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
