# Only the binary, for `COPY --from=drainit /drainit /drainit`.
# Build it with docker/build-image, which compiles the binary and makes it the whole build context.
FROM scratch
COPY drainit /drainit
ENTRYPOINT ["/drainit"]
